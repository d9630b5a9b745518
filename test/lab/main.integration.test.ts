import { readFileSync } from 'node:fs';
import { loadConfigFile } from '../../lib/config-file';
import { startRolling, useLabCommand } from './support/command';

const up = useLabCommand();

test('writes its state, and leaves nothing behind after SIGTERM to npm in mid-roll', async () => {
  const lab = up('--boot-seconds', '0', '--set', 'stallMinutes=20');
  const scaling = await lab.ready();
  const state = lab.state();
  const node = {
    instanceId: expect.stringMatching(/^i-[0-9a-f]{17}$/),
    group: 'control-plane',
    clientUrl: expect.stringMatching(/^https:\/\/127\.0\.0\.\d+:\d+$/),
    etcdPid: expect.any(Number),
  };
  expect(state).toEqual({
    endpoint: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    region: 'us-east-1',
    groups: ['control-plane'],
    config: expect.any(String),
    tls: { ca: expect.any(String), cert: expect.any(String), key: expect.any(String) },
    nodes: [node, node, node],
  });
  expect(readFileSync(state.tls.ca, 'utf8')).toContain('BEGIN CERTIFICATE');
  expect(loadConfigFile(state.config)).toMatchObject({
    groups: state.groups,
    settleSeconds: 1,
    downSeconds: 3,
    stallMinutes: 20,
  });
  expect((await scaling.describeAutoScalingGroups({})).AutoScalingGroups).toMatchObject([
    {
      MinSize: 0,
      MaxSize: 9,
      Instances: state.nodes.map((each) => ({ InstanceId: each.instanceId, LifecycleState: 'InService' })),
    },
  ]);

  await startRolling(lab);
  lab.npm.kill('SIGTERM');
  expect(await lab.exited).toBe(0);
  await lab.until(() => lab.processes().length === 0, 10);
  expect(lab.leftovers()).toEqual([]);
}, 240_000);

test.each([
  [['--nodes', 'many'], 'a whole number from 0 to 9'],
  [['--set', 'order=sideways'], 'remove-first'],
])('%j exits 2 with what is allowed, and no stack trace', async (flags, allowed) => {
  const lab = up(...flags);
  expect(await lab.exited).toBe(2);
  await lab.until(() => lab.output().includes(allowed), 5);
  expect(lab.output()).not.toMatch(/^\s+at /m);
  expect(lab.leftovers()).toEqual([]);
});
