import { editRoll, readRoll } from '../../../cli/records';
import { AwsError } from '../../../lab/aws';
import { retry } from '../../../lab/nodes/wait';
import { useAccount } from '../../support/account';
import { statusOf } from '../support/reports';
import { run, start } from '../support/run';
import { OUR_HOOK, playStack } from '../support/stack';

/** The command against the Auto Scaling stand-in, with a played audit Lambda. roll.long.test.ts has real etcd. */

const account = useAccount();
let stack, group, old, terminated, whole, prepared;

/** The oldest instance leads, and a handover takes no time. */
function status() {
  const { autoScaling } = account.aws;
  for (let step = 0; step < 6; step++) {
    for (const { id, actions } of group.instances) {
      if (actions.length > 0)
        autoScaling.complete({ group: 'cp', name: OUR_HOOK.name, instanceId: id }, 'CONTINUE', 'test');
    }
    autoScaling.tick();
  }
  const report = statusOf('a:leader b c', { whole: whole() });
  group.instances.forEach(({ id }, index) => {
    report.members[index].instanceId = id;
    Object.assign(report.instances[index], { instanceId: id, prepared: prepared.includes(id) });
  });
  return report;
}

beforeEach(async () => {
  group = await account.group({ name: 'cp', desired: 3, hooks: [OUR_HOOK] });
  old = group.instances.map(({ id }) => id);
  [terminated, prepared, whole] = [[], [], () => true];
  stack = await playStack(account.aws);
  stack.status = status;
  account.aws.intercept(({ operation, params }) => {
    if (operation.startsWith('Terminate')) terminated.push(params.InstanceId);
  });
});

const printed = (command, text) =>
  retry(text, { seconds: 20, everyMs: 20 }, () => expect(command.output()).toContain(text));

test('it replaces each node once, the leader last, without lowering the capacity', async () => {
  expect((await run('roll --yes')).code).toBe(0);
  expect(terminated).toEqual([...old.slice(1).sort(), old[0]]);
  expect(group.desired).toBe(3);
  expect(await readRoll(stack.table)).toBeUndefined();
});

test('it lists the nodes and touches none without a yes', async () => {
  expect(await run('roll', { typed: 'no\n' })).toMatchObject({
    code: 1,
    out: expect.stringContaining(`${old[0]}  cp     leader`),
  });
  expect(terminated).toEqual([]);
  expect(await readRoll(stack.table)).toBeUndefined();
});

test.each([1, 3])(
  'interrupted after %d of three, it resumes without replacing a node twice',
  async (done) => {
    whole = () => terminated.length < done;
    const first = start('roll --yes');
    await printed(first, 'Waiting');
    first.interrupt();
    expect((await first.ended).code).toBe(130);
    expect(terminated).toHaveLength(done);

    whole = () => true;
    expect(await run('roll --yes')).toMatchObject({ code: 0, out: expect.stringContaining('Resuming') });
    expect(terminated.toSorted()).toEqual(old.toSorted());
  },
);

test('--restart forgets the unfinished roll', async () => {
  await editRoll(stack.table, () => ({ startedAt: 0, by: 'me', runner: 'old', instances: [old[1]] }));
  await run('roll --yes --restart');
  expect(terminated).toHaveLength(3);
});

test('it stops when another run has taken over', async () => {
  whole = () => false;
  const first = start('roll --yes');
  await printed(first, 'Waiting');
  await editRoll(stack.table, (roll) => ({ ...roll, runner: 'another' }));
  whole = () => true;
  expect(await first.ended).toMatchObject({ code: 1, err: expect.stringContaining('has taken over') });
  expect(terminated).toEqual([]);
});

test('it gives up on a cluster that never becomes whole', async () => {
  whole = () => false;
  expect(await run('roll --yes --timeout 0.001')).toMatchObject({
    code: 1,
    err: expect.stringContaining('not whole'),
  });
  expect(terminated).toEqual([]);
});

test('--only-outdated goes by the launch template version', async () => {
  expect(await run('roll --only-outdated')).toMatchObject({ code: 0, out: 'Every node is up to date.\n' });
  group.version = group.instances[1].version = 2;
  await run('roll --only-outdated --yes');
  expect(terminated).toEqual([old[2], old[0]]);
});

test('--only-outdated is not fooled by the record of a roll that ended long ago', async () => {
  await editRoll(stack.table, () => ({ startedAt: 0, by: 'me', runner: 'old', instances: ['i-00000000'] }));
  group.version = 2;
  expect((await run('roll --only-outdated --yes')).code).toBe(0);
  expect(terminated.toSorted()).toEqual(old.toSorted());
});

test('it outlasts a look that fails and a reply that is lost', async () => {
  let looks = 0;
  stack.status = () => (++looks === 2 ? Promise.reject(new Error('Throttled')) : status());
  account.aws.inject({ operation: 'TerminateInstanceInAutoScalingGroup' }, 'lose-reply', 1);
  expect(await run('roll --yes')).toMatchObject({ code: 0, out: expect.stringContaining('Throttled') });
  expect([...new Set(terminated)].sort()).toEqual(old.toSorted());
});

test.each([
  ['observe mode', () => (stack.config = { mode: 'observe' })],
  ['is paused', () => (stack.status = () => ({ ...status(), paused: true }))],
  ['no termination hook', () => (group.hooks = [])],
  ['node-termination-handler', () => group.hooks.push({ ...OUR_HOOK, name: 'cp-NTHLifecycleHook' })],
  [
    'leave its load balancer',
    () => ((group.targetGroupArns = ['arn']), (stack.status = () => statusOf('a:leader'))),
  ],
  [
    'times out after 300 s',
    () =>
      (stack.status = () => ({
        ...status(),
        findings: [{ code: 'hook-settings', message: 'It times out after 300 s.', fix: '' }],
      })),
  ],
  ['Launch suspended', () => (group.suspended = ['Launch'])],
  ['is being deleted', () => ((group.deleting = true), (group.hooks = []))],
  ['None of the managed groups', () => (stack.config = { groups: ['other'] })],
  [
    'instance refresh',
    () => ((group.suspended = ['Terminate']), account.aws.autoScaling.startRefresh('cp', {})),
  ],
  ['acceptOutage', () => ((stack.config = { preset: 'kops' }), (stack.status = () => statusOf('a:leader')))],
])('it does not start: %s', async (obstacle, arrange) => {
  arrange();
  expect(await run('roll --yes')).toMatchObject({ code: 1, err: expect.stringContaining(obstacle) });
  expect(terminated).toEqual([]);
});

describe('with keep', () => {
  const requests = async () => (await stack.control()).requests;
  const prepare = async () => (prepared = (await requests()).map(({ instanceId }) => instanceId));
  beforeEach(() => (stack.config = { preset: 'kops' }));

  test('each node is prepared, and its request stands until it is terminated', async () => {
    const seen = [];
    stack.status = async () => (await prepare(), status());
    account.aws.intercept(async ({ operation }) => {
      if (operation.startsWith('Terminate')) seen.push(...(await requests()));
    });
    expect((await run('roll --yes')).code).toBe(0);
    expect(seen).toMatchObject(terminated.map((instanceId) => ({ kind: 'prepare', instanceId })));
    expect(seen).toHaveLength(3);
    expect(await requests()).toEqual([]);
  });

  test('an interruption calls the preparation off', async () => {
    const command = start('roll --yes');
    await printed(command, 'is being prepared');
    expect(await requests()).toHaveLength(1);
    command.interrupt();
    await command.ended;
    expect([await requests(), terminated]).toEqual([[], []]);
  });

  test('a prepared node is not terminated once another member has failed', async () => {
    stack.status = async () => {
      await prepare();
      const report = status();
      if (prepared.length > 0) Object.assign(report.members[0], { healthy: false, health: 'unknown' });
      return report;
    };
    expect((await run('roll --yes --timeout 0.001')).err).toContain('unknown health');
    expect([await requests(), terminated]).toEqual([[], []]);
  });

  test('a refusal to prepare ends the roll', async () => {
    stack.settle(false, 'It cannot be done.');
    expect((await run('roll --yes')).err).toContain('could not be prepared: It cannot be done.');
    expect(terminated).toEqual([]);
  });

  test('a refusal to terminate calls the preparation off', async () => {
    stack.status = async () => (await prepare(), status());
    account.aws.inject(
      { operation: 'TerminateInstanceInAutoScalingGroup' },
      new AwsError('ScalingActivityInProgress', 'Busy.'),
    );
    expect(await run('roll --yes')).toMatchObject({ code: 1, err: expect.stringContaining('Busy.') });
    expect(await requests()).toEqual([]);
  });
});
