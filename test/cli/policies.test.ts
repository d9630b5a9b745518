import { editRoll } from '../../cli/records';
import { useAccount } from '../support/account';
import { idOf, statusOf } from './support/reports';
import { run } from './support/run';
import { actAs, operatorPolicy, OUR_HOOK, playStack } from './support/stack';

/** Every test with a played stack runs under the full policy. These show that neither policy allows too much. */

const account = useAccount();
let stack, group;
beforeEach(async () => {
  group = await account.group({
    name: 'cp',
    desired: 3,
    retains: true,
    hooks: [OUR_HOOK],
    warmPool: { size: 0 },
  });
  stack = await playStack(account.aws);
});

const actionsOf = (name) => [...new Set(operatorPolicy(name).flatMap(({ Action }) => Action))].sort();

function actionsUsedBy(caller) {
  const used = account.aws
    .calls({ caller })
    .map(({ service, operation }) => `${service}:${operation === 'Invoke' ? 'InvokeFunction' : operation}`);
  // For a group without a launch template, which the stand-in does not have.
  return [...new Set([...used, 'autoscaling:DescribeLaunchConfigurations'])].sort();
}

async function report() {
  for (const command of ['check', 'status', `plan ${idOf('a')}`, 'history']) {
    expect(await run(command)).toMatchObject({ code: 0, err: '' });
  }
}

test('the read-only policy is just what the reporting commands use', async () => {
  actAs(account.aws, 'read-only');
  await report();
  expect(actionsUsedBy('read-only')).toEqual(actionsOf('read-only'));
});

test('the read-only policy changes nothing', async () => {
  actAs(account.aws, 'read-only');
  stack.status = () => statusOf('a:held b:leader c:down');
  for (const command of [
    'pause',
    'roll --yes',
    `release ${idOf('a')} --yes`,
    'remove-member c1 --yes',
    'adopt --forget --yes',
  ]) {
    expect(await run(command)).toMatchObject({ code: 1, err: expect.stringContaining('lack a permission') });
  }
  expect(await stack.control()).toEqual({ requests: [] });
});

test('the full policy is just what all the commands use, down to the attributes that they write', async () => {
  const attributes = new Set(['pk', 'sk']);
  account.aws.intercept(({ caller, params }) => {
    if (caller === 'full')
      Object.values(params.ExpressionAttributeNames ?? {}).forEach((name) => attributes.add(name));
  });
  await report();
  await run('resume');
  const [instance] = group.instances;
  await editRoll(stack.table, () => ({ startedAt: 0, by: 'me', runner: 'old', instances: [instance.id] }));
  stack.status = () => {
    const status = statusOf('a b:leader c');
    if (instance.state === 'InService') status.instances[0].instanceId = instance.id;
    return status;
  };
  expect(await run('roll --yes')).toMatchObject({ code: 0, err: '' });

  expect(actionsUsedBy('full')).toEqual(actionsOf('full'));
  const { Condition } = operatorPolicy('full').find(({ Action }) => Action.includes('dynamodb:UpdateItem'));
  expect(Condition['ForAllValues:StringEquals']['dynamodb:Attributes'].sort()).toEqual(
    [...attributes].sort(),
  );
});
