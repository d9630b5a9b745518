import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

const bin = mkdtempSync(join(tmpdir(), 'programs-'));
afterAll(() => rmSync(bin, { recursive: true }));

function etcdOfVersion(name, version) {
  writeFileSync(join(bin, name), `#!/bin/sh\necho 'etcd Version: ${version}'\n`, { mode: 0o755 });
  return join(bin, name);
}

// With no package manager on PATH, nothing can be installed.
async function locate(name, env = {}) {
  const args = ['--import', 'tsx', 'lab/programs/main.ts', name];
  return (await promisify(execFile)(process.execPath, args, { env: { PATH: bin, ...env } })).stdout.trim();
}

const onPath = etcdOfVersion('etcd', '3.9.13');
const named = etcdOfVersion('other-etcd', '3.8.1');

test('ETCD_BIN comes before PATH, unless another version is asked for', async () => {
  expect(await locate('etcd', { ETCD_BIN: named })).toBe(named);
  expect(await locate('etcd@3.9', { ETCD_BIN: named })).toBe(onPath);
});

test('one message says what to install when no source serves', async () => {
  await expect(locate('etcd@3.9.1')).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /conda is on PATH\nInstall etcd 3.9.1 and put it on PATH, or name it in ETCD_BIN/,
    ),
  });
});

test.each([
  ['etcd', { ETCD_BIN: bin }, /ETCD_BIN is .* which is not a program/],
  ['etcd@latest', {}, /"latest" is not an etcd version/],
  ['kubelet', {}, /Unknown program "kubelet"/],
])('%s with %j is refused', async (name, env, message) => {
  await expect(locate(name, env)).rejects.toMatchObject({ stderr: expect.stringMatching(message) });
});
