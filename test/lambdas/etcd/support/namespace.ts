import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Processes } from '../../../../lab/nodes/processes';
import { StaticPod } from '../../../../lab/nodes/light/static-pod';
import { retry } from '../../../../lab/nodes/wait';
import { program } from '../../../../lab/programs';
import { onPath } from '../../../../lab/programs/sources';
import { scratch, write } from './script';

export const OWN = '10.0.1.1';
export const PEER = '10.0.1.11';
const PRIVATE = ['/etc', '/srv', '/var/lib', '/run'];

/**
 * A machine of its own: a network with nothing but loopback and two addresses on it, and scratch folders
 * mounted over /etc, /srv, /var/lib and /run. Tests write those files from outside, through `path`.
 */
export async function startNamespace() {
  const root = scratch();
  const path = (absolute) => join(root, absolute);
  for (const folder of PRIVATE) mkdirSync(path(folder), { recursive: true });
  write(path('/etc/hosts'), '127.0.0.1 localhost\n');

  const busybox = await program('busybox');
  const setup = [
    ...PRIVATE.map((folder) => `"$0" mount -o bind "$1${folder}" ${folder}`),
    '"$0" ip link set lo up',
    ...[OWN, PEER].map((address) => `"$0" ip address add ${address}/32 dev lo`),
    ': >"$1/ready"',
    'exec "$0" sleep 3600',
  ];
  const isRoot = process.getuid() === 0;
  const flags = [
    ...(isRoot ? [] : ['--user', '--map-root-user']),
    '--mount',
    '--net',
    '--propagation=private',
  ];
  const processes = new Processes(root);
  const holder = processes.start(
    onPath('unshare'),
    [...flags, busybox, 'sh', '-ec', setup.join('\n'), busybox, root],
    path('log'),
  );
  await retry('the namespaces, which need root or user namespaces', { seconds: 10, everyMs: 20 }, () => {
    expect(existsSync(path('ready'))).toBe(true);
    expect(readlinkSync(`/proc/${holder.pid}/ns/mnt`)).not.toBe(readlinkSync('/proc/self/ns/mnt'));
  }).catch(async (error) => {
    await processes.stop();
    throw error;
  });

  const enter = [onPath('nsenter'), `--target=${holder.pid}`, '--mount', '--net'];
  if (!isRoot) enter.push('--user', '--preserve-credentials');
  enter.push(`--wd=${root}`);
  const pods = [];

  return {
    root,
    path,
    enter,
    async run(...command) {
      const env = { HOME: root };
      return (await promisify(execFile)(enter[0], [...enter.slice(1), ...command], { env, timeout: 60_000 }))
        .stdout;
    },
    /** Keeps a daemon running for as long as a file is there, as the kubelet or a service manager would. */
    supervise(file, command) {
      const state = { starts: 0 };
      const log = path(`log-${pods.length}`);
      const pod = new StaticPod(path(file), {
        start: () => processes.start(enter[0], [...enter.slice(1), ...command], log),
        onStart: () => void state.starts++,
        onExit: () => undefined,
      });
      pods.push(pod);
      pod.create();
      return Object.assign(state, { pod });
    },
    async stop() {
      await Promise.all(pods.map((pod) => pod.halt(0)));
      await processes.stop();
    },
  };
}
