import { env } from 'node:process';

/** Stryker's config for some folders of the core, and the test file that is to catch their mutants. */
export const mutating = (name, folders, tests) => ({
  mutate: folders.map((folder) => `lambdas/core/${folder}/*.ts`),
  // A changed name is a type error, and the transcripts hold the messages.
  mutator: { excludedMutations: ['StringLiteral'] },
  plugins: ['@stryker-mutator/jest-runner', './test/mutation/sample.mjs'],
  checkers: env.MUTANTS_ONE_IN ? ['sample'] : [],
  testRunner: 'jest',
  jest: {
    enableFindRelatedTests: false,
    config: {
      transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
      testEnvironment: './test/mutation/bail.mjs',
      testMatch: [`<rootDir>/test/${tests}`],
      ci: false,
    },
  },
  ignorePatterns: ['/*', '!/lambdas', '!/lab', '!/cli', '!/lib', '!/docs', '!/test', '!/package.json'],
  disableTypeChecks: false,
  // A timeout counts as a kill, so a busy machine must not cause one.
  timeoutMS: 60_000,
  incremental: true,
  incrementalFile: `.cache/mutation-${name}.json`,
  reporters: ['progress-append-only', 'clear-text'],
  clearTextReporter: { reportTests: false, logTests: false },
});
