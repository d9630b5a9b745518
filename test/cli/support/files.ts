import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A folder around each test of a file. The result names a file in it, and writes it if given a text. */
export function useFiles() {
  let folder;
  beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'etcd-handover-test-'))));
  afterEach(() => rmSync(folder, { recursive: true }));
  return (name, text) => {
    if (text !== undefined) writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
}
