/** Stryker's config for some folders of the core, and the tests that are to catch their mutants. */
export const mutating = (name, folders, tests) => ({
  mutate: folders.map((folder) => `lambdas/core/${folder}/*.ts`),
  // A changed name is a type error, and the transcripts hold the messages.
  mutator: { excludedMutations: ['StringLiteral'] },
  testRunner: 'jest',
  jest: {
    enableFindRelatedTests: false,
    config: {
      transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
      testMatch: tests.map((file) => `<rootDir>/test/lambdas/${file}.test.ts`),
    },
  },
  ignorePatterns: ['/*', '!/lambdas', '!/test', '!/package.json'],
  disableTypeChecks: false,
  // A timeout counts as a kill, so a busy machine must not cause one.
  timeoutMS: 60_000,
  incremental: true,
  incrementalFile: `.cache/mutation-${name}.json`,
  reporters: ['progress-append-only', 'clear-text'],
  clearTextReporter: { reportTests: false, logTests: false },
});
