import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { retry } from '../wait';

export const CGROUPS = '/sys/fs/cgroup';

/** The caller's cgroup in each v1 hierarchy. A node's are below them, so the caller's limits bind it too. */
export const ownCgroups = (): string[] =>
  [...readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:(?:name=)?([^:]*):(.*)$/gm)].map(
    ([, controllers, path]) => join(CGROUPS, controllers || 'unified', path!),
  );

export function createCgroups(name: string): string[] {
  return ownCgroups().map((parent) => {
    const cgroup = join(parent, name);
    mkdirSync(cgroup);
    // A new cpuset takes no process until it has processors and memory.
    for (const file of ['cpuset.cpus', 'cpuset.mems'].map((file) => join(cgroup, file)).filter(existsSync)) {
      writeFileSync(file, readFileSync(file.replace(cgroup, dirname(cgroup))));
    }
    return cgroup;
  });
}

/** The cgroup and all below it, the deepest first. */
function tree(cgroup: string): string[] {
  const children = readdirSync(cgroup, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [...children.flatMap(({ name }) => tree(join(cgroup, name))), cgroup];
}

/** Their ids on the host. */
export const processesIn = (cgroup: string): number[] =>
  tree(cgroup).flatMap((each) =>
    readFileSync(join(each, 'cgroup.procs'), 'utf8').split('\n').filter(Boolean).map(Number),
  );

/** Resolves once its processes have ended, and it is gone. */
export const removeCgroup = (cgroup: string): Promise<void> =>
  retry(`${cgroup} to be empty`, { seconds: 60, everyMs: 50 }, () => {
    if (existsSync(cgroup)) for (const each of tree(cgroup)) rmdirSync(each);
  });
