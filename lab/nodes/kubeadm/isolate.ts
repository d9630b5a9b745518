import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { onPath } from '../../programs/sources';
import { ownCgroups } from './cgroups';
import { provideImage } from './image';
import { clearLeftovers } from './leftovers';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const TOOLS = ['unshare', 'nsenter', 'setpriv', 'ip', 'apt-get', 'perl'];
const MARK = 'ETCD_HANDOVER_LAB_ISOLATED';

export const isIsolated = (): boolean => process.env[MARK] !== undefined;

/** Why this host cannot run real nodes, if it cannot. */
export function obstacle(): string | undefined {
  if (process.platform !== 'linux') return `they need Linux, and this is ${process.platform}`;
  if (process.getuid?.() !== 0) return 'they need root';
  const hybrid = /^\d+:name=systemd:/m.test(readFileSync('/proc/self/cgroup', 'utf8'));
  if (!hybrid || !ownCgroups().every((cgroup) => existsSync(`${cgroup}/cgroup.procs`))) {
    return 'they need cgroups v1, mounted under /sys/fs/cgroup (boot with systemd.unified_cgroup_hierarchy=0)';
  }
  const missing = TOOLS.filter((tool) => !onPath(tool));
  if (missing.length > 0) return `they need ${missing.join(', ')} on PATH, as Debian has them`;
  try {
    execFileSync('unshare', ['--net', '--mount', '--cgroup', 'true'], { stdio: 'ignore', timeout: 10_000 });
  } catch {
    return 'they need to create namespaces, which takes CAP_SYS_ADMIN';
  }
}

/**
 * Runs this program again, or else `command`, in a network namespace with nothing but loopback, and exits with its
 * status. There it returns at once. The image is built first, while there is a way out.
 */
export async function isolate(
  command = [process.execPath, ...process.execArgv, ...process.argv.slice(1)],
): Promise<void> {
  if (isIsolated()) return;
  const reason = obstacle();
  if (reason)
    throw new Error(`This host cannot run real nodes: ${reason}. The light nodes need none of that.`);

  const interrupt = new AbortController();
  for (const name of SIGNALS) process.on(name, () => interrupt.abort());
  await clearLeftovers();
  await provideImage(interrupt.signal);
  interrupt.signal.throwIfAborted();

  const inside = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...command];
  const child = spawn('setpriv', ['--pdeathsig=KILL', 'unshare', '--net', ...inside], {
    env: { ...process.env, [MARK]: '1' },
    stdio: 'inherit',
  });
  for (const name of SIGNALS) process.on(name, () => child.kill(name));
  await once(child, 'exit');
  await clearLeftovers();
  process.exit(child.exitCode ?? 128 + constants.signals[child.signalCode!]);
}
