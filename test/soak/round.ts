import { createHash } from 'node:crypto';
import type { Scenario } from '../scenarios/scenario';

/** The seed fixes which faults are drawn. Real processes decide how they fall in time. */
export class Dice {
  private thrown = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    return createHash('sha256').update(`${this.seed}/${this.thrown++}`).digest().readUInt32BE() % limit;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }
}

export interface Round {
  scenario: Scenario;
  dice: Dice;
  victim: string;
  /** The other two voters. */
  others: string[];
}
