import { hash } from 'node:crypto';
import { env } from 'node:process';

const ONE_IN = Number(env.MUTANTS_ONE_IN ?? 1);

/** Stryker leaves a mutant that a checker rejects out of the score. */
const verdictOn = ({ id }) =>
  hash('sha1', id, 'buffer').readUInt32BE() % ONE_IN === 0
    ? { status: 'passed' }
    : { status: 'compileError', reason: 'It is not in the sample.' };

const value = {
  init() {},
  check: (mutants) => Object.fromEntries(mutants.map((mutant) => [mutant.id, verdictOn(mutant)])),
};

export const strykerPlugins = [{ kind: 'Checker', name: 'sample', value }];
