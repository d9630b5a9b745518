const shared = {
  transform: { '\\.(ts|js)$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // middy ships only as an ES module.
  transformIgnorePatterns: ['/node_modules/(?!@middy/)'],
  // A dynamic import names the compiled file.
  moduleNameMapper: { '^(.*/lib/standalone)\\.js$': '$1' },
  setupFiles: ['<rootDir>/test/support/environment.ts'],
  roots: ['<rootDir>/test'],
};

// A suite is chosen by the end of the file's name: roll.long.test.ts belongs to `npm run test:long`.
const suites = ['integration', 'long', 'presets', 'matrix', 'kubeadm'];

export default {
  // Lab tests run real clusters, whose elections time out on an overloaded machine.
  maxWorkers: 1,
  testTimeout: 60_000,
  projects: [
    {
      ...shared,
      displayName: 'default',
      testMatch: ['**/*.test.ts'],
      testPathIgnorePatterns: suites.map((suite) => `\\.${suite}\\.test\\.ts$`),
    },
    ...suites.map((suite) => ({ ...shared, displayName: suite, testMatch: [`**/*.${suite}.test.ts`] })),
  ],
};
