import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

/** Waits until that many strays serve reads, and gives them with the id of the one cluster that they form. */
function strayCluster(scenario, size) {
  return scenario.eventually('the strays to serve', async () => {
    const running = scenario.lab.nodes.list().map(({ instanceId }) => instanceId);
    const strays = running.filter((id) => !scenario.observer.voters().includes(id));
    expect(strays).toHaveLength(size);
    const headers = await Promise.all(strays.map((id) => scenario.clients.read(scenario.urlOf(id), 2000)));
    expect(await scenario.clients.members(scenario.urlOf(strays[0]), 2000)).toHaveLength(size);
    return { strays, id: BigInt(headers[0].cluster_id).toString(16) };
  });
}

test('a replacement that starts a cluster of its own is not counted', () =>
  play({}, async (scenario) => {
    const [, leaver] = scenario.cast();
    const members = scenario.observer.members();
    scenario.lab.nodes.planLaunches({ fault: 'own-cluster' });
    scenario.model.terminateInGroup(leaver);

    const { strays, id } = await strayCluster(scenario, 1);
    await scenario.reason(id);
    await scenario.staysHeld(leaver);
    expect(scenario.observer.members()).toEqual(members);

    scenario.model.terminateInGroup(strays[0]);
    await scenario.settle(leaver, strays[0]);
    await scenario.verify('every instance is new');
  }));

test('three replacements form a healthy cluster of their own, and nothing is let go', () =>
  play({ bootSeconds: 2 }, async (scenario) => {
    const leavers = scenario.cast();
    scenario.lab.nodes.planLaunches(...Array(3).fill({ fault: 'own-cluster' }));
    for (const id of leavers) scenario.model.terminateInGroup(id);

    await scenario.reason((await strayCluster(scenario, 3)).id);
    await scenario.staysHeld(...leavers);
    const { clusters } = await scenario.verify(
      'every instance is new',
      'the members are exactly the running nodes',
    );
    expect(clusters[0]).toMatchObject({ removals: [], hookEndings: [], leaderChanges: [] });
  }));
