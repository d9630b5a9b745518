import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { retry } from '../../../lab/nodes/wait';
import { program } from '../../../lab/programs';
import { kops, kubeadm, rancher, systemd, SYSTEMCTL } from './support/distributions';
import { OWN, PEER, startNamespace } from './support/namespace';
import { scriptNode, write } from './support/script';

jest.setTimeout(600_000);

let machine, kubectl;
beforeEach(async () => {
  kubectl = await program('kubectl');
  machine = await startNamespace();
});
afterEach(() => machine?.stop());

const eventually = (what, attempt) => retry(what, { seconds: 90, everyMs: 500 }, attempt);

/** The config names the preset and nothing else. */
async function nodeWith(preset) {
  const node = await scriptNode(
    { preset, stateDirectory: undefined },
    { address: OWN, directory: machine.root, enter: machine.enter },
  );
  node.fake('systemctl', SYSTEMCTL);
  if (preset === 'k3s') node.fake('k3s', `[ "$1" = kubectl ] || exit 1; shift; exec '${kubectl}' "$@"`);
  else if (preset !== 'rke2') node.link('kubectl', kubectl);
  return node;
}

const healthy = (node, names, api, peer = PEER) =>
  eventually('a healthy report', async () => {
    const report = await node.observe([OWN, peer]);
    const cluster = {
      local: { read: true, alarms: [] },
      peers: peer === OWN ? {} : { [peer]: { read: true } },
    };
    expect(report).toMatchObject({ api, clusters: Object.fromEntries(names.map((name) => [name, cluster])) });
    return report;
  });

const done = async (node, change) => expect(await node.apply(change)).toMatchObject({ status: 'done' });

async function expectKubectlWorks(node) {
  expect(await node.apply({ verb: 'drain' })).toEqual({
    status: 'done',
    detail: `no Node belongs to ${node.on.instanceId}`,
  });
}

async function expectWrongPresetPointsTo(preset, wrong) {
  expect(await (await nodeWith(wrong)).observe()).toMatchObject({
    clusters: { main: { local: { why: 'missing-file', detail: expect.stringMatching(/^\//) } } },
    fittingPresets: [preset],
  });
}

async function stopApi(node, api) {
  expect(await node.apply({ verb: 'stop-api' })).toEqual({
    status: 'done',
    detail: expect.stringContaining("the API server's process has ended"),
  });
  const left = readdirSync(machine.path(dirname(node.config.apiServer.manifest)));
  expect(left.filter((name) => !/^(etcd|kube-proxy)/.test(name))).toEqual([]);
  expect((await node.observe()).api).toBe('not-ready');
  await eventually('the API server to end', () => expect(api.pod.running).toBe(false));
}

async function moveLeadership(node, cluster) {
  const { local, peers } = (await node.observe([PEER])).clusters[cluster];
  const leads = local.status.leader === local.status.memberId;
  const member = (leads ? peers[PEER] : local).status.memberId;
  await done(node, { verb: 'move-leader', cluster, member, through: leads ? undefined : PEER });
  expect((await node.observe()).clusters[cluster].local.status.leader).toBe(member);
}

async function removeAndRetire(node, etcd, unit) {
  await moveLeadership(node, 'main');
  const { status } = (await node.observe()).clusters.main.local;
  if (status.leader === status.memberId) await moveLeadership(node, 'main');
  await eventually('etcd to allow the removal', () =>
    done(node, { verb: 'remove-member', cluster: 'main', member: status.memberId, through: PEER }),
  );
  await eventually('the removed member to be started again', () => expect(etcd.starts).toBeGreaterThan(1));

  for (let time = 0; time < 2; time++) await done(node, { verb: 'retire' });
  await eventually('etcd to end', () => expect(etcd.pod.running).toBe(false));
  expect(['active', 'disabled'].map((state) => existsSync(machine.path(`units/${unit}.${state}`)))).toEqual([
    false,
    true,
  ]);
  expect((await node.observe([PEER])).clusters.main).toMatchObject({
    local: { why: 'unreachable' },
    peers: { [PEER]: { read: true, members: [{ name: PEER }] } },
  });
}

test("kubeadm, with the real kubeadm's certificates, manifests and kubeconfig", async () => {
  const { etcd, api } = await kubeadm(machine);
  const node = await nodeWith('kubeadm');
  const report = await healthy(node, ['main'], 'ready', OWN);
  expect(report).toMatchObject({ installedVersion: '3.5.16', certificateExpiresAt: expect.any(Number) });
  expect(report.missingShutdownFlags).toHaveLength(2);
  await expectWrongPresetPointsTo('kubeadm', 'k3s');

  // Seen from another node, the member is at its address, which its certificate must carry.
  const other = await scriptNode({}, { address: PEER, directory: machine.root, enter: machine.enter });
  expect((await other.observe([OWN])).clusters.main.peers[OWN]).toMatchObject({ read: true });

  // `kubeadm init` makes this binding in a later phase.
  const binding = [
    'clusterrolebinding',
    'admins',
    '--clusterrole=cluster-admin',
    '--group=kubeadm:cluster-admins',
  ];
  await machine.run(kubectl, '--kubeconfig=/etc/kubernetes/super-admin.conf', 'create', ...binding);
  await eventually('the binding', () => expectKubectlWorks(node));

  const manifest = () => readFileSync(machine.path('/etc/kubernetes/manifests/kube-apiserver.yaml'), 'utf8');
  const before = manifest();
  await stopApi(node, api);
  await done(node, { verb: 'start-api' });
  await healthy(node, ['main'], 'ready', OWN);
  expect(manifest()).toBe(before);

  await done(node, { verb: 'retire' });
  await eventually('etcd to end', () => expect(etcd.pod.running).toBe(false));
  expect(existsSync(machine.path('/var/lib/etcd-handover/parked/etcd.yaml'))).toBe(true);
});

test('kOps with main and events', async () => {
  const { api } = await kops(machine, []);
  const node = await nodeWith('kops');
  const { clusters } = await healthy(node, ['main', 'events'], 'ready');
  expect([clusters.cilium.local.why, clusters.leases.local.why]).toEqual(['absent', 'absent']);
  await expectWrongPresetPointsTo('kops', 'kubeadm');
  await expectKubectlWorks(node);
  await stopApi(node, api);
  await done(node, { verb: 'start-api' });
  await healthy(node, ['main', 'events'], 'ready');
});

test('kOps with cilium and leases too, each with a leader of its own', async () => {
  await kops(machine, ['cilium', 'leases']);
  const node = await nodeWith('kops');
  const names = ['main', 'events', 'cilium', 'leases'];
  const { clusters } = await healthy(node, names, 'ready');
  expect(new Set(names.map((name) => clusters[name].local.status.clusterId)).size).toBe(4);
  for (const name of names) await moveLeadership(node, name);
});

test('k3s, whose service stays stopped once its member is retired', async () => {
  const { etcd, api } = await rancher(machine, 'k3s');
  const node = await nodeWith('k3s');
  write(
    machine.path('/etc/rancher/k3s/config.yaml'),
    'kube-apiserver-arg:\n  - shutdown-delay-duration=6s\n',
  );
  expect((await healthy(node, ['main'], 'ready')).missingShutdownFlags).toHaveLength(1);
  await expectWrongPresetPointsTo('k3s', 'rke2');
  await expectKubectlWorks(node);
  await removeAndRetire(node, etcd, 'k3s.service');
  await eventually('the API server to end', () => expect(api.pod.running).toBe(false));
});

test('RKE2', async () => {
  const { etcd, api } = await rancher(machine, 'rke2');
  const node = await nodeWith('rke2');
  await healthy(node, ['main'], 'ready');
  await expectWrongPresetPointsTo('rke2', 'kops');
  await expectKubectlWorks(node);
  await stopApi(node, api);
  await removeAndRetire(node, etcd, 'rke2-server.service');
  expect(existsSync(machine.path('/var/lib/rancher/rke2/agent/pod-manifests/etcd.yaml'))).toBe(false);
});

test('systemd, without TLS', async () => {
  const { etcd } = await systemd(machine);
  const node = await nodeWith('systemd');
  await healthy(node, ['main'], 'none');
  await removeAndRetire(node, etcd, 'etcd.service');
});
