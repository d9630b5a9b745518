import { readFileSync, writeFileSync } from 'node:fs';
import type { Circus } from '@jest/types';
import { TestEnvironment } from 'jest-environment-node';

/** What one run of jest is to do. */
export interface Trial {
  /** The check to take out. Without one, every test runs against the product as it is. */
  without?: string;
  /** The tests to run, by name. The run stops soon after one of them catches the check's absence. */
  tests?: string[];
  resultsFile: string;
}

export interface TestResult {
  file: string;
  name: string;
  /** The checks that decided something in this test. Taking out any other cannot change its course. */
  decisive: string[];
  failure?: string;
}

/** The product tripped over the missing check, which does not show that the check guards anything. */
export const isCrash = (failure: string): boolean =>
  /\b(TypeError|ReferenceError|RangeError)\b/.test(failure);

/** The simulator's oracle saw the harm itself, which says more than a transcript that differs. */
export const isHarm = (failure: string): boolean =>
  failure.includes('A promise was broken') && !isCrash(failure);

/** How many more tests are given to show the harm, once one has caught the check's absence. */
const FURTHER_TESTS = 12;

function pathOf({ name, parent }: Circus.TestEntry | Circus.DescribeBlock): string[] {
  return parent ? [...pathOf(parent), name] : [];
}

/** The jest environment of a trial. Each test file is loaded in a `describe` of its own name. */
export default class TrialEnvironment extends TestEnvironment {
  private readonly trial = JSON.parse(readFileSync(process.env.MUTATION_TRIAL!, 'utf8')) as Trial;
  private readonly results: TestResult[] = [];
  private readonly decisive = new Set<string>();

  override async setup(): Promise<void> {
    await super.setup();
    this.global.safetyCheck = (name: string, condition: boolean, takenOut: boolean) => {
      if (condition !== takenOut) this.decisive.add(name);
      return name === this.trial.without ? takenOut : condition;
    };
  }

  handleTestEvent(event: Circus.Event): void {
    const { without, tests, resultsFile } = this.trial;
    if (event.name === 'run_finish') writeFileSync(resultsFile, JSON.stringify(this.results));
    if (event.name !== 'test_start' && event.name !== 'test_done') return;

    const { test } = event;
    const [file, ...names] = pathOf(test);
    const name = names.join(' › ');
    if (event.name === 'test_start') {
      if ((without && this.hasSeenEnough()) || tests?.includes(name) === false) test.mode = 'skip';
      this.decisive.clear();
      return;
    }
    const [error] = test.errors.flat() as unknown[];
    this.results.push({
      file: file!,
      name,
      decisive: [...this.decisive],
      failure: test.errors.length > 0 ? String(error) : undefined,
    });
  }

  private hasSeenEnough(): boolean {
    return this.results.some(
      ({ failure }, index) =>
        failure && (isHarm(failure) || (!isCrash(failure) && this.results.length - index > FURTHER_TESTS)),
    );
  }
}
