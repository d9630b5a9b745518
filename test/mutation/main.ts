import { availableParallelism } from 'node:os';
import { basename } from 'node:path';
import { Command } from 'commander';
import type { Check } from './checks';
import { isCrash, isHarm, type TestResult } from './environment';
import { Sandbox } from './sandbox';

const CASES = ['test/lambdas/core/cases', 'test/lambdas/engine'];
const SEEDS = 'test/simulator/seeds.test.ts';

const firstLine = (text = '') => text.split('\n')[0]!;
const titleOf = ({ file, name }: TestResult) => `${basename(file, '.test.ts')}: ${name}`;

function print(verdict: string, { name, place }: Check, test?: TestResult): void {
  const lines = [`${verdict.padEnd(9)}${name} (${place})`];
  if (test) lines.push(`→ ${titleOf(test)}`);
  if (test?.failure && (isHarm(test.failure) || isCrash(test.failure)))
    lines.push(`  ${firstLine(test.failure).replace(/^Error: /, '')}`);
  console.log(lines.join(`\n${' '.repeat(9)}`));
}

async function baseline(sandbox: Sandbox, files: string[]): Promise<TestResult[]> {
  const results = await sandbox.run(files);
  const failures = results.flatMap((test) =>
    test.failure ? `\n  ${titleOf(test)}: ${firstLine(test.failure)}` : [],
  );
  if (failures.length > 0) throw new Error(`These tests fail with every check in place:${failures.join('')}`);
  console.log(`With every check in place, ${results.length} tests pass.`);
  return results;
}

/** The failures without this check, among the tests in which it decided something. The cheapest file goes first. */
async function failuresWithout(
  sandbox: Sandbox,
  { name }: Check,
  passing: TestResult[],
): Promise<TestResult[]> {
  const tests = passing.filter(({ decisive }) => decisive.includes(name));
  if (tests.length === 0) return [];
  const cost = (file: string) => tests.filter((test) => test.file === file).length;
  const files = [...new Set(tests.map(({ file }) => file))].sort((a, b) => cost(a) - cost(b));
  const results = await sandbox.run(files, { without: name, tests: tests.map((test) => test.name) });
  return results.filter(({ failure }) => failure);
}

/** Tries each check against one suite, and gives those that it did not catch. */
async function uncaughtBy(sandbox: Sandbox, files: string[], checks: Check[]): Promise<Check[]> {
  const passing = await baseline(sandbox, files);
  const queue = [...checks];
  const caught = new Set<Check>();
  const worker = async () => {
    for (let check = queue.shift(); check; check = queue.shift()) {
      const failures = await failuresWithout(sandbox, check, passing);
      const witness =
        failures.find(({ failure }) => isHarm(failure!)) ??
        failures.find(({ failure }) => !isCrash(failure!));
      if (witness) caught.add(check);
      print(witness ? 'caught' : failures.length > 0 ? 'CRASHED' : 'SURVIVED', check, witness ?? failures[0]);
    }
  };
  const workers = Array.from({ length: Math.min(availableParallelism(), 4) }, () =>
    worker().finally(() => (queue.length = 0)),
  );
  // Every trial must have ended before the sandbox is removed, also when one of them throws.
  await Promise.allSettled(workers);
  await Promise.all(workers);
  return checks.filter((check) => !caught.has(check));
}

async function mutate(sandbox: Sandbox, only = ''): Promise<boolean> {
  const checks = sandbox.checks.filter(({ name }) => name.includes(only));
  if (checks.length === 0) {
    const names = sandbox.checks.map(({ name }) => `\n  ${name}`).join('');
    throw new Error(`No safety check has "${only}" in its name. There are:${names}`);
  }
  let left = await uncaughtBy(sandbox, await sandbox.filesUnder(CASES, '.test.ts'), checks);
  if (left.length > 0) {
    console.log(`\nTrying ${left.length} against the simulator's fixed seeds.`);
    left = await uncaughtBy(sandbox, [SEEDS], left);
  }
  console.log(
    `\n${checks.length - left.length} of ${checks.length} safety checks are caught when taken out.`,
  );
  for (const { name, place } of left)
    console.log(`No test sees the harm of taking out "${name}" (${place}).`);
  return left.length === 0;
}

new Command('npm run mutate --')
  .description(
    'Takes each `// safety:` check out in turn, in a copy of the project, and shows the test that then fails.',
  )
  .option('--only <name>', 'only the checks with this text in their name')
  .action(async ({ only }: { only?: string }) => {
    process.exitCode = (await Sandbox.with((sandbox) => mutate(sandbox, only))) ? 0 : 1;
  })
  .parseAsync()
  .catch((error: Error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
