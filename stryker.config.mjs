// `npm run mutate`. docs/testing.md has the scores, and why each of the gate's survivors is harmless.
export default {
  mutate: ['lambdas/core/{safety,view,reduce}/*.ts'],
  // A changed name is a type error, and the transcripts hold the messages.
  mutator: { excludedMutations: ['StringLiteral'] },
  testRunner: 'jest',
  jest: {
    enableFindRelatedTests: false,
    config: {
      transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
      testMatch: ['<rootDir>/test/lambdas/{core/cases/*,core/safety/gate,engine/*}.test.ts'],
    },
  },
  ignorePatterns: ['/*', '!/lambdas', '!/test', '!/package.json'],
  disableTypeChecks: false,
  reporters: ['clear-text', 'json'],
  clearTextReporter: { reportTests: false, logTests: false },
  jsonReporter: { fileName: '.cache/mutation.json' },
};
