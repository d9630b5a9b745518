import { join } from 'node:path';
import { AwsError } from '../../lab/aws';
import { loadConfigFile } from '../../lib';
import { holdersSeen, LEASES, playOnKubeadm } from './cluster';

jest.setTimeout(1_800_000);

const config = loadConfigFile(join(__dirname, '../../examples/kubeadm/etcd-handover.yaml'));
const REPLICAS = [2, 6, 3, 8, 4];

/** Lets the token of `kubeadm init` expire, as it does after a day, and waits for Kubernetes to delete it. */
async function expireTokens(scenario, { kubectl }) {
  const tokens = async () => {
    const selector = '--field-selector=type=bootstrap.kubernetes.io/token';
    return (await kubectl('get', '--namespace=kube-system', 'secrets', selector, '--output=name'))
      .split('\n')
      .filter(Boolean);
  };
  const expiration = new Date(Date.now() - 1000).toISOString();
  const [token] = await tokens();
  await kubectl(
    'patch',
    '--namespace=kube-system',
    token,
    `--patch=${JSON.stringify({ stringData: { expiration } })}`,
  );
  await scenario.eventually('the token to be deleted', async () => expect(await tokens()).toEqual([]));
}

test('an instance refresh replaces three nodes after the first token has expired, while a Deployment is scaled', () =>
  playOnKubeadm({ join: 'command', config }, async (scenario, cluster) => {
    const { kubectl, get } = cluster;
    await expireTokens(scenario, cluster);
    await kubectl('create', 'deployment', 'work', '--image=lab.invalid/pause:3.10.1');
    const tolerations = [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }];
    await kubectl(
      'patch',
      'deployment',
      'work',
      `--patch=${JSON.stringify({ spec: { template: { spec: { tolerations } } } })}`,
    );
    const complete = (replicas) =>
      scenario.eventually(`${replicas} replicas`, async () => {
        const { metadata, status } = await get('deployment', 'work');
        expect(status).toMatchObject({
          observedGeneration: metadata.generation,
          ...{ replicas, updatedReplicas: replicas, availableReplicas: replicas },
        });
      });

    const refresh = scenario.model.startRefresh(scenario.lab.groups[0], {});
    let scalings = 0;
    while (['Pending', 'InProgress'].includes(refresh.status) && scalings < 500) {
      const replicas = REPLICAS[scalings++ % REPLICAS.length];
      await kubectl('scale', 'deployment', 'work', `--replicas=${replicas}`);
      await complete(replicas);
    }
    expect(refresh.status).toBe('Successful');
    await scenario.settle();
    const { after } = await scenario.verify();

    expect(after).toHaveLength(3);
    expect(scalings).toBeGreaterThan(REPLICAS.length);
    await cluster.nodesAreTheInstances();
    await complete(REPLICAS[(scalings - 1) % REPLICAS.length]);
    for (const verb of ['join', 'drain', 'stop-api', 'delete-node']) {
      // A Lambda that takes over sends an order again, and gets the same result. Its expiry names the order.
      const results = new Map(
        scenario.commands(verb, 'ended').map(({ parameters, stdout }) => [parameters.expiresAt, stdout]),
      );
      expect([...results.values()]).toEqual(Array(3).fill(expect.stringContaining('\nresult done ')));
    }

    // The authorities went from node to node, and through nothing of ours.
    const { aws, timeline } = scenario.lab;
    expect(new Set(aws.calls({ service: 'secretsmanager' }).map(({ caller }) => caller))).toEqual(
      new Set(['node']),
    );
    const [secret] = aws.secrets.values();
    for (const text of [secret.slice(100, 140), 'PRIVATE KEY'])
      expect(JSON.stringify(timeline.events)).not.toContain(text);
  }));

test('a first deploy, with the hooks there before the nodes, makes one cluster of three', () =>
  playOnKubeadm({ nodes: 0, join: 'command', config }, async (scenario, cluster) => {
    // All three find the secret empty, as they do when they boot at the same moment.
    const { aws } = scenario.lab;
    aws.inject({ operation: 'GetSecretValue' }, new AwsError('ResourceNotFoundException', 'No value.'), 3);
    scenario.model.setDesired(scenario.lab.groups[0], 3);
    await scenario.settle();
    await cluster.nodesAreTheInstances();
    const refusals = aws.calls({ operation: 'PutSecretValue' }).map(({ error }) => error);
    expect(refusals).toEqual([undefined, 'ResourceExistsException', 'ResourceExistsException']);
  }));

test('the only node is replaced, 1 to 2 to 1', () =>
  playOnKubeadm({ nodes: 1, join: 'command', config }, async (scenario, cluster) => {
    const [old] = scenario.cast();
    const { name } = cluster.node(old);
    // Launching first keeps a target behind the balancer, through which the new node joins.
    const refreshed = scenario.refresh({ minHealthy: 100, maxHealthy: 200 });
    const { instanceId } = await scenario.lab.timeline.waitFor(
      'node',
      (event) => event.kind === 'apiserver-ready' && event.instanceId !== old,
      { seconds: 180 },
    );
    const watch = await cluster.watchLeases(instanceId);
    await refreshed;
    await scenario.settle(old);
    const { after } = await scenario.verify();

    expect(after).toEqual([instanceId]);
    await cluster.nodesAreTheInstances();
    await scenario.eventually('the Leases', async () =>
      expect(await cluster.holders()).toEqual([instanceId, instanceId]),
    );
    for (const lease of LEASES)
      expect(holdersSeen(watch, lease)).toEqual([name, '', cluster.node(instanceId).name]);
  }));
