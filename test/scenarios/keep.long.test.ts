import { within } from '../../lab/nodes/etcd-clients';
import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

test('three groups of one are refreshed at once, one node at a time, and no member is removed', () =>
  play({ identity: 'keep' }, async (scenario) => {
    await scenario.refresh();
    await scenario.settle();
    const { clusters } = await scenario.verify();
    expect(clusters[0].hookEndings).toMatchObject(Array(3).fill({ healthyVoters: 2, stillMember: true }));
    expect(clusters[0].removals).toEqual([]);
  }));

test('a leaver is held while only cilium has a member down, and the reason names cilium', () =>
  play({ identity: 'keep', clusters: ['main', 'cilium'] }, async (scenario) => {
    const { observer, lab } = scenario;
    const [leaver, frozen] = observer.voters().filter((id) => id !== observer.leader('cilium'));
    lab.nodes.signalEtcd(frozen, 'SIGSTOP', 'cilium');
    scenario.model.terminateInGroup(leaver);

    await scenario.reason('cilium', frozen);
    await scenario.staysHeld(leaver);
    lab.nodes.signalEtcd(frozen, 'SIGCONT', 'cilium');
    await scenario.settle(leaver);
    await scenario.verify('every instance is new');
  }));

test('of two clusters with different leaders, each is moved only when its own leader leaves', () =>
  play({ identity: 'keep', clusters: ['main', 'events'] }, async (scenario) => {
    const [leadsMain, leadsEvents] = scenario.cast();
    const targetID = (await scenario.status(leadsEvents, 'events')).header.member_id;
    const leader = scenario.clients.at(scenario.urlOf(scenario.observer.leader('events'), 'events'));
    await leader.maintenance.moveLeader({ targetID }, within(5000));
    await scenario.observeAfresh();

    scenario.model.terminateInGroup(leadsEvents);
    await scenario.settle(leadsEvents);
    const { clusters } = await scenario.verify('every instance is new');
    expect(clusters.map(({ leaderChanges }) => leaderChanges)).toMatchObject([[], [{ from: leadsEvents }]]);
    expect((await scenario.status(leadsMain)).leader).toBe(
      (await scenario.status(leadsMain)).header.member_id,
    );
  }));

test('two hung instances may be a quorum unseen, and are held until they are stopped', () =>
  play({ identity: 'keep' }, async (scenario) => {
    const [, ...hung] = scenario.cast();
    await scenario.eventually('writes', () =>
      expect(scenario.observer.acknowledgedWrites).toBeGreaterThan(10),
    );
    for (const id of hung) {
      scenario.lab.nodes.signalEtcd(id, 'SIGSTOP');
      scenario.lab.aws.ssm.setAgent(id, 'dead');
      scenario.model.setHealth(id, false);
    }

    await scenario.reason('could be counted on');
    await scenario.staysHeld(...hung);
    for (const id of hung) scenario.model.stopMachine(id);
    await scenario.settle(...hung);
    const { clusters } = await scenario.verify(
      'every instance is new',
      'no hook ended early',
      'quorum held',
      'leadership left only leaving nodes',
      'no election by timeout',
    );
    expect(clusters[0]).toMatchObject({ removals: [], endsWithQuorum: true });
  }));
