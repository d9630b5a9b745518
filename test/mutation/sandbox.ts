import { execFile } from 'node:child_process';
import { cp, mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { instrument, type Check } from './checks';
import type { TestResult, Trial } from './environment';

const ROOT = resolve(__dirname, '../..');
const GUARDED = ['lambdas/core', 'lambdas/engine'];
const LONGEST_TRIAL = 15 * 60_000;

const JEST_CONFIG = `
import project from './jest.config.mjs';
const { transform, transformIgnorePatterns, setupFiles } = project.projects[0];
export default {
  transform,
  transformIgnorePatterns,
  setupFiles,
  testTimeout: project.testTimeout,
  testEnvironment: '<rootDir>/test/mutation/environment.ts',
  testMatch: ['<rootDir>/trial-*.js'],
  cacheDirectory: '<rootDir>/cache',
  modulePathIgnorePatterns: ['<rootDir>/cache'],
};
`;

/** A copy of the project in which any one check can be switched off. The working tree is never touched. */
export class Sandbox {
  readonly checks: Check[] = [];
  private trials = 0;

  private constructor(private readonly root: string) {}

  static async with<T>(job: (sandbox: Sandbox) => Promise<T>): Promise<T> {
    const sandbox = new Sandbox(await mkdtemp(join(tmpdir(), 'etcd-handover-mutation-')));
    try {
      await sandbox.fill();
      return await job(sandbox);
    } finally {
      await rm(sandbox.root, { recursive: true, force: true });
    }
  }

  async filesUnder(folders: string[], ending: string): Promise<string[]> {
    const lists = folders.map(async (folder) => {
      const names = await readdir(join(this.root, folder), { recursive: true });
      return names.filter((name) => name.endsWith(ending)).map((name) => join(folder, name));
    });
    return (await Promise.all(lists)).flatMap((files) => files.sort());
  }

  /** Runs the files in this order, as one suite, so that the product is loaded once. Throws if it does not load. */
  async run(files: string[], trial: Omit<Trial, 'resultsFile'> = {}): Promise<TestResult[]> {
    const stem = join(this.root, `trial-${++this.trials}`);
    const resultsFile = `${stem}.results`;
    const suite = files.map((file) => `describe('${file}', () => { require('./${file}'); });\n`);
    await writeFile(`${stem}.js`, suite.join(''));
    await writeFile(`${stem}.trial`, JSON.stringify({ ...trial, resultsFile }));

    const jest = [
      require.resolve('jest/bin/jest'),
      '--config=mutation.config.mjs',
      '--runTestsByPath',
      `${stem}.js`,
    ];
    const { stderr } = await promisify(execFile)(process.execPath, jest, {
      cwd: this.root,
      env: { ...process.env, MUTATION_TRIAL: `${stem}.trial`, FORCE_COLOR: '0' },
      timeout: LONGEST_TRIAL,
      maxBuffer: 2 ** 26,
    }).catch((error: { stderr: string }) => error);
    const results = JSON.parse(await readFile(resultsFile, 'utf8').catch(() => '[]')) as TestResult[];
    if (results.length === 0)
      throw new Error(`No test ran${trial.without ? ` without "${trial.without}"` : ''}:\n${stderr}`);
    return results;
  }

  private async fill(): Promise<void> {
    for (const path of ['lambdas', 'lab', 'test', 'package.json', 'jest.config.mjs'])
      await cp(join(ROOT, path), join(this.root, path), { recursive: true });
    await symlink(join(ROOT, 'node_modules'), join(this.root, 'node_modules'));
    await writeFile(join(this.root, 'mutation.config.mjs'), JEST_CONFIG);

    for (const file of await this.filesUnder(GUARDED, '.ts')) {
      const path = join(this.root, file);
      const { text, checks } = instrument(file, await readFile(path, 'utf8'));
      await writeFile(path, text);
      for (const check of checks) {
        const twin = this.checks.find(({ name }) => name === check.name);
        if (twin) throw new Error(`${twin.place} and ${check.place} share the name "${check.name}"`);
        this.checks.push(check);
      }
    }
  }
}
