import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

async function expectEveryVoterToRun(scenario, version) {
  for (const id of scenario.cast())
    expect(`${(await scenario.status(id)).version}.`).toContain(`${version}.`);
}

test.each([
  ['3.4.3', '3.4.3'],
  ['3.4.13', '3.4.13'],
  ['3.4.23', '3.4.23'],
  ['3.5', '3.5'],
  ['3.4.3', '3.4.13'],
  ['3.4.23', '3.5'],
])('a refresh from etcd %s to %s keeps every promise', (from, to) =>
  play({ etcdVersion: from }, async (scenario) => {
    await expectEveryVoterToRun(scenario, from);
    await scenario.lab.nodes.useEtcdVersion(to);
    await scenario.refresh();
    await expectEveryVoterToRun(scenario, to);
    expect((await scenario.verify()).after).toHaveLength(3);
  }),
);

test('the old node is held when its replacement is too old to join, and the reason names both versions', () =>
  play({ etcdVersion: '3.5' }, async (scenario) => {
    const [, leaver] = scenario.cast();
    await scenario.lab.nodes.useEtcdVersion('3.4.23');
    scenario.model.terminateInGroup(leaver);
    await scenario.reason('3.4.23', '3.5');
    await scenario.staysHeld(leaver);
    await scenario.verify('every instance is new', 'the members are exactly the running nodes');
  }));

test('the only node is held on etcd 3.4.3, which cannot promote a second member', () =>
  play({ etcdVersion: '3.4.3', nodes: 1 }, async (scenario) => {
    const [only] = scenario.cast();
    scenario.model.terminateInGroup(only);
    await scenario.reason('3.4.3');
    await scenario.staysHeld(only);
    await scenario.verify('every instance is new', 'the members are exactly the running nodes');
  }));
