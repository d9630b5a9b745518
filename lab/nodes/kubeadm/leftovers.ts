import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { CGROUPS, removeCgroup } from './cgroups';

/**
 * A lab's processes, namespaces and mounts end with it, even when it is killed. Its cgroups and disks do not, so they
 * carry its name, by which the next lab knows that they are left over.
 */

/** The image, and the disks of running nodes, which link to its files. */
export const CACHE = resolve(__dirname, '../../../.cache/nodes');

const PREFIX = 'etcd-handover-lab-';

/** A pid is used again, but not with the same start time. */
function nameOf(pid: number): string | undefined {
  try {
    const [state, ...fields] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
    return state === 'Z' ? undefined : `${PREFIX}${pid}-${fields[18]}`;
  } catch {
    return undefined;
  }
}

export const ownName = (): string => nameOf(process.pid)!;

function isLeftOver(path: string): boolean {
  const [name, pid] = new RegExp(`${PREFIX}(\\d+)-\\d+`).exec(path) ?? [];
  return name !== undefined && nameOf(Number(pid)) !== name;
}

export async function clearLeftovers(): Promise<void> {
  // A lab that was started from another terminal has its cgroups elsewhere.
  const search = [CGROUPS, '-ignore_readdir_race', '-type', 'd', '-name', `${PREFIX}*`, '-prune'];
  const { stdout } = await promisify(execFile)('find', search, { timeout: 60_000 });
  for (const cgroup of stdout.split('\n').filter(isLeftOver)) await removeCgroup(cgroup);
  for (const folder of (existsSync(CACHE) ? readdirSync(CACHE) : []).filter(isLeftOver)) {
    await rm(join(CACHE, folder), { recursive: true, force: true, maxRetries: 5 });
  }
}
