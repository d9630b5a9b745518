import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startRolling, useLabCommand } from './support/command';

jest.setTimeout(300_000);
const up = useLabCommand();

const ctrlC = (lab) => process.kill(-lab.npm.pid, 'SIGINT');
const instanceIds = (lab) => lab.state().nodes.map(({ instanceId }) => instanceId);

async function expectNothingLeft(lab) {
  await lab.exited;
  await lab.until(() => lab.processes().length === 0, 20);
  expect(lab.leftovers()).toEqual([]);
}

test('two labs run at once, and Ctrl-C in mid-roll ends only its own', async () => {
  const [one, other] = [up(), up('--identity', 'keep', '--balancer', '--shutdown', 'graceful')];
  const scaling = await other.ready();
  await startRolling(one);
  ctrlC(one);
  await expectNothingLeft(one);

  expect(other.state().groups).toEqual(['control-plane-a', 'control-plane-b', 'control-plane-c']);
  const [InstanceId] = instanceIds(other);
  await scaling.terminateInstanceInAutoScalingGroup({ InstanceId, ShouldDecrementDesiredCapacity: false });
  await other.until(() => instanceIds(other).length === 3 && !instanceIds(other).includes(InstanceId));
  expect(other.output()).toContain(`${InstanceId} hook etcd-handover: CONTINUE (reconcile)`);
});

test.each(['etcd started', 'CREATE_IN_PROGRESS'])(
  'Ctrl-C during the start, at "%s", leaves nothing',
  async (moment) => {
    const lab = up();
    await lab.until(() => lab.output().includes(moment));
    ctrlC(lab);
    await expectNothingLeft(lab);
  },
);

test('no process outlives a lab that is killed outright', async () => {
  const lab = up();
  await startRolling(lab);
  process.kill(
    lab.processes().find(({ command }) => command.startsWith('node --import tsx lab/main.ts')).pid,
    'SIGKILL',
  );
  await lab.until(() => lab.processes().length === 0, 30);
  expect(lab.processes()).toEqual([]);
});

test('--no-handover has no hook, and --apiserver gives a token and URLs', async () => {
  const lab = up('--no-handover', '--apiserver', '--nodes', '1');
  const scaling = await lab.ready();
  const { LifecycleHooks } = await scaling.describeLifecycleHooks({ AutoScalingGroupName: 'control-plane' });
  expect(LifecycleHooks).toEqual([]);
  expect(lab.state()).toMatchObject({
    apiserverToken: expect.any(String),
    nodes: [{ apiserverUrl: expect.stringMatching(/^https:/) }],
  });
});

test.each([
  ['transport=direct', 3],
  ['clusters.0.ca=missing.crt', 0],
])("with --set %s, the state's config serves the product's command", async (setting, healthy) => {
  const lab = up('--set', setting);
  await lab.ready();
  const { config, endpoint } = lab.state();
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--import', 'tsx', 'bin/etcd-handover.ts', 'status', '--json', '--config', config],
    { env: { ...process.env, AWS_ENDPOINT_URL: endpoint } },
  ).catch((failure) => failure);
  expect(JSON.parse(stdout).members.filter((member) => member.healthy)).toHaveLength(healthy);
});
