import { SCENARIO_TIMEOUT } from '../scenarios/scenario';
import { holdersSeen, LEASES, playOnKubeadm } from './cluster';

jest.setTimeout(SCENARIO_TIMEOUT);

test('the node that leads etcd and holds both Leases leaves, and passes all three on', () =>
  playOnKubeadm({}, async (scenario, cluster) => {
    const [leaver, staying] = scenario.cast();
    const { name } = cluster.node(leaver);
    expect(await cluster.holders()).toEqual([leaver, leaver]);
    const [onLeaver, onStaying] = [await cluster.watchLeases(leaver), await cluster.watchLeases(staying)];

    scenario.model.terminateInGroup(leaver);
    await scenario.settle(leaver);
    const { clusters } = await scenario.verify('every instance is new');

    for (const lease of LEASES) {
      expect(holdersSeen(onStaying, lease)).toEqual([name, '', expect.stringMatching(/^ip-/)]);
    }
    const [removal] = clusters[0].removals;
    expect(removal).toMatchObject({ instanceId: leaver, apiServerRunning: false });
    expect(onLeaver.endedAt).toBeLessThan(removal.at);
    expect(new Set(scenario.commands('stop-api').map(({ parameters }) => parameters.expiresAt)).size).toBe(1);
  }));
