import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { bundleDirectory } from '../../lib/bundles';
import { cached, sourceDigest } from '../../scripts/bundle-cache';
import { newDirectory } from '../lib/synth';

const writing = (text) => jest.fn((directory) => fs.writeFileSync(join(directory, 'index.js'), text));
const contentOf = (directory) => fs.readFileSync(join(directory, 'index.js'), 'utf8');

describe.each(['reconcile', 'audit'])('the %s bundle', (entry) => {
  test.each(['ssm', 'direct'])('for %s loads far from any node_modules', (transport) => {
    const alone = newDirectory();
    fs.cpSync(bundleDirectory(transport, entry), alone, { recursive: true });
    const printed = execFileSync(process.execPath, ['-p', 'typeof require(".").handler'], {
      cwd: alone,
      env: process.env,
    });
    expect(String(printed)).toBe('function\n');
  });

  test('for ssm is under 2 MB and has no etcd3', () => {
    const code = contentOf(bundleDirectory('ssm', entry));
    expect(Buffer.byteLength(code)).toBeLessThan(2_000_000);
    expect(code.includes('GRPCGenericError')).toBe(false);
    expect(contentOf(bundleDirectory('direct', entry)).includes('GRPCGenericError')).toBe(true);
  });
});

test('builds once for each key', () => {
  const [cache, build] = [newDirectory(), writing('code')];
  const directories = ['one', 'one', 'two'].map((key) => cached(cache, key, build));
  expect(directories.map(contentOf)).toEqual(['code', 'code', 'code']);
  expect(build).toHaveBeenCalledTimes(2);
});

test('of two builds at once, neither sees half of the other and the first to finish stands', () => {
  const cache = newDirectory();
  const directory = cached(cache, 'key', (draft) => {
    writing('slow')(draft);
    expect(contentOf(cached(cache, 'key', writing('quick')))).toBe('quick');
  });
  expect(contentOf(directory)).toBe('quick');
  expect(fs.readdirSync(cache)).toEqual(['key']);
});

test('a failed build leaves nothing behind', () => {
  const cache = newDirectory();
  const failing = (draft) => {
    writing('half')(draft);
    throw new Error('syntax error');
  };
  expect(() => cached(cache, 'key', failing)).toThrow('syntax error');
  expect(fs.readdirSync(cache)).toEqual([]);
});

test('drops what has not been used for a day', () => {
  const cache = newDirectory();
  for (const directory of ['old', 'used'].map((key) => cached(cache, key, writing('code'))))
    fs.utimesSync(directory, 0, 0);
  for (const key of ['used', 'new']) cached(cache, key, writing('code'));
  expect(fs.readdirSync(cache)).toEqual(['new', 'used']);
});

test("the key follows the sources' content, and not their times", () => {
  const root = newDirectory();
  const files = ['lambdas/core/a.ts', 'package-lock.json', 'tsconfig.json', 'scripts/bundle.ts'].map((file) =>
    join(root, file),
  );
  for (const file of files) {
    fs.mkdirSync(dirname(file), { recursive: true });
    fs.writeFileSync(file, 'before');
  }
  const digests = new Set([sourceDigest(root)]);
  for (const file of files) {
    fs.utimesSync(file, 0, 0);
    expect(digests).toContain(sourceDigest(root));
    fs.writeFileSync(file, 'after');
    digests.add(sourceDigest(root));
  }
  expect(digests.size).toBe(files.length + 1);
});
