import { execFile, spawn } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { retry } from '../../../lab/nodes/wait';
import { program } from '../../../lab/programs';
import { onPath } from '../../../lab/programs/sources';
import { component, staticPod, until } from './support/components';
import { startCluster } from './support/etcd';
import { alive, scratch, scriptNode, SHELLS, write } from './support/script';
import { freePort } from './support/servers';

const [MANAGER, SCHEDULER] = ['kube-controller-manager', 'kube-scheduler'];
const EC2_NAME = 'ip-127-0-0-1.ec2.internal';
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';

let cluster, binary, cache, kubeconfig;
const holders = [];
beforeAll(async () => {
  [binary, cache] = [await program('kubectl'), scratch()];
  cluster = await startCluster(1, { apiserver: true });
  kubeconfig = join(cluster.hosts[0].directory, cluster.nodes.productConfig.kubectl.kubeconfig);
  await retry('the API server', { seconds: 60 }, () => kubectl('get', 'namespace', 'kube-system'));
}, 600_000);
afterAll(() => {
  for (const holder of holders) holder.kill('SIGKILL');
  return cluster?.stop();
});

const kubectlFlags = () => ['--kubeconfig', kubeconfig, '--cache-dir', cache, '-n', 'kube-system'];
const kubectl = async (...args) => (await promisify(execFile)(binary, [...kubectlFlags(), ...args])).stdout;
const holderOf = async (name) =>
  JSON.parse(await kubectl('get', '--raw', `${LEASES}/${name}`)).spec.holderIdentity;

/** A shell command that sets fields of the controller manager's Lease. */
const update = (spec) =>
  `${binary} ${kubectlFlags().join(' ')} patch lease ${MANAGER} --type merge -p '${JSON.stringify({ spec })}'`;

/** A node with that hostname, whose controllers hold both Leases. Only its kubectl reaches the API server. */
async function start({
  hostname = EC2_NAME,
  shell = 'dash',
  lease = {},
  managerFlags = [],
  seen = true,
} = {}) {
  const [busybox, ready] = [await program('busybox'), join(scratch(), 'ready')];
  const isRoot = process.getuid() === 0;
  const setup = '"$0" hostname "$1" && : >"$2" && exec "$0" sleep 600';
  const flags = [...(isRoot ? [] : ['--user', '--map-root-user']), '--uts'];
  holders.push(spawn(onPath('unshare'), [...flags, busybox, 'sh', '-c', setup, busybox, hostname, ready]));
  await until('the namespace', () => expect(existsSync(ready)).toBe(true));
  const enter = [onPath('nsenter'), `--target=${holders.at(-1).pid}`, '--uts'];
  if (!isRoot) enter.push('--user', '--preserve-credentials');

  const holderIdentity = `${hostname}_0a1b-2c3d`;
  const items = [MANAGER, SCHEDULER].map((name) => ({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name },
    spec: { holderIdentity, leaseDurationSeconds: 15, renewTime: '2030-01-01T00:00:00.000000Z', ...lease },
  }));
  write(`${cache}/leases.json`, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await kubectl(
    'apply',
    '--server-side',
    '--force-conflicts',
    '--validate=false',
    '-f',
    `${cache}/leases.json`,
  );

  const apiServer = { manifest: 'pods/kube-apiserver.yaml', port: await freePort() };
  const node = await scriptNode({ apiServer, kubectl: { kubeconfig } }, { shell, enter });
  node.link('kubectl', binary);
  write(node.path(apiServer.manifest), '');
  write(node.path(`pods/${MANAGER}.yaml`), '');
  const manager = seen && (await staticPod(node.path(`pods/${MANAGER}.yaml`), MANAGER, managerFlags, enter));
  await staticPod(node.path(`pods/${SCHEDULER}.yaml`), SCHEDULER, [], enter);
  return {
    node,
    enter,
    manager,
    holderIdentity,
    /** Runs a shell command just before the script's first patch. */
    beforePatch(command) {
      const once = `[ -e patched ] || { : >patched; ${command} >/dev/null; }`;
      node.fake('kubectl', `case $* in *' patch '*) ${once} ;; esac\nexec ${binary} "$@"`);
    },
    async stop() {
      const { status, detail } = await node.apply({ verb: 'stop-api' });
      expect([status, readdirSync(node.path('pods'))]).toEqual(['done', []]);
      return detail;
    },
  };
}

test.each(SHELLS)(
  'under %s, empties both Leases after their holders end and before the API server goes',
  async (shell) => {
    const { node, manager, enter, beforePatch, stop } = await start({ shell });
    await component('kube-controllers', [], enter);
    beforePatch(`[ ! -s /proc/${manager.pid}/exe ] && [ -e pods/kube-apiserver.yaml ] && touch in-order`);
    expect(await stop()).toContain(`passed on the Lease ${MANAGER}; passed on the Lease ${SCHEDULER}`);
    expect([await holderOf(MANAGER), await holderOf(SCHEDULER)]).toEqual(['', '']);
    expect(existsSync(node.path('in-order'))).toBe(true);
  },
);

test.each(['ip-127-0-0-11.ec2.internal_1', `${EC2_NAME}_b_1`])(
  'leaves a Lease of %s',
  async (holderIdentity) => {
    const { stop } = await start({ lease: { holderIdentity } });
    expect(await stop()).not.toContain('Lease');
    expect(await holderOf(MANAGER)).toBe(holderIdentity);
  },
);

test('leaves a Lease that has changed hands since it was read, and calls that no failure', async () => {
  const { beforePatch, stop } = await start();
  beforePatch(update({ holderIdentity: 'other_1' }));
  expect(await stop()).not.toContain(MANAGER);
  expect([await holderOf(MANAGER), await holderOf(SCHEDULER)]).toEqual(['other_1', '']);
});

test('leaves the Lease of a controller that does not end, and passes the other on', async () => {
  const { manager, holderIdentity, stop } = await start({ managerFlags: ['--stuck=true'] });
  expect(await stop()).toContain(`${MANAGER} still runs`);
  expect(alive(manager.pid)).toBe(true);
  expect([await holderOf(MANAGER), await holderOf(SCHEDULER)]).toEqual([holderIdentity, '']);
});

test('leaves the Lease of a controller that was started again meanwhile', async () => {
  const { manager, enter, holderIdentity, stop } = await start({ managerFlags: ['--stuck=true'] });
  const stopping = stop();
  await until('the signal', () => expect(manager.events()).toHaveProperty('signal-1'));
  await component(MANAGER, [], enter);
  manager.signal('SIGKILL');
  expect(await stopping).toContain(`${MANAGER} still runs`);
  expect(await holderOf(MANAGER)).toBe(holderIdentity);
});

test('leaves the Lease of a controller whose process it never saw', async () => {
  const { holderIdentity, stop } = await start({ seen: false });
  expect(await stop()).toContain(`no ${MANAGER} process was seen`);
  expect(await holderOf(MANAGER)).toBe(holderIdentity);
});

test('leaves the Leases of a hostname that another node may have too', async () => {
  const { holderIdentity, stop } = await start({ hostname: 'master' });
  expect(await stop()).toContain('another node may be called master too');
  expect([await holderOf(MANAGER), await holderOf(SCHEDULER)]).toEqual([holderIdentity, holderIdentity]);
});

test.each([
  ['fails', 'get', 'echo Forbidden >&2; exit 1', /left to expire: .*Forbidden/],
  ['fails', 'patch', 'echo Forbidden >&2; exit 1', /was not passed on: .*Forbidden/],
  ['hangs', 'patch', 'exec sleep 100', /left to expire: .*ran out of time/],
])('when kubectl %s at %s, the stop goes on and says so', async (_, verb, fault, note) => {
  const { node, stop } = await start();
  node.fake('kubectl', `case $* in *' ${verb} '*) ${fault} ;; esac\nexec ${binary} "$@"`);
  expect(await stop()).toMatch(note);
});

test('ends a real API server that an open watch keeps alive, and starts it again', async () => {
  const { instanceId, address, directory } = cluster.hosts[0];
  const node = await scriptNode(cluster.nodes.productConfig, { instanceId, address, directory });
  const watch = spawn(binary, [...kubectlFlags(), 'get', '--raw', '/api/v1/namespaces?watch=true']);
  holders.push(watch);
  await new Promise((resolve) => watch.stdout.once('data', resolve));
  expect(await node.apply({ verb: 'stop-api' })).toEqual({
    status: 'done',
    detail: "the API server's process has ended",
  });
  await retry('the watch to end', { seconds: 5 }, () => expect(watch.exitCode).not.toBeNull());
  expect((await node.apply({ verb: 'start-api' })).status).toBe('done');
  await retry('the API server', { seconds: 45 }, () => kubectl('get', '--raw', '/readyz'));
});
