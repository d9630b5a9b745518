import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { readJournal } from '../../lambdas/aws/journal';
import snapshot from '../fixtures/table-mid-handover.json';
import { play, SCENARIO_TIMEOUT } from './scenario';
import { namesIn, restore, tableOf } from './stored-table';

jest.setTimeout(SCENARIO_TIMEOUT);

// A scan of the table in the lab of commit 2dcc9f5, the first release. Its reconciler had stopped the leaver's
// API server, and was killed just before it sent the removal. Never regenerate it with a later bundle.
const stored = JSON.parse(snapshot.items.find(({ memory }) => memory).memory.S);

test("a handover that the first release left with its removal pending is finished from that release's table", () =>
  play({ apiserver: true }, async (scenario) => {
    const { lab, model } = scenario;
    const revive = scenario.stopReconciler();
    const [leader, leaver, follower] = scenario.cast();
    const since = Date.now();
    model.terminateInGroup(leaver);
    const replacement = await scenario.next('joined', since);
    await lab.nodes.waitUntilHealthy(4);
    const names = await namesIn(lab, { leader, leaver, follower, replacement });

    // Where that release put the manifest. A killed server has stopped just as well, and sooner.
    const { directory } = lab.nodes.host(leaver);
    const parked = join(directory, 'var/lib/etcd-handover/parked');
    mkdirSync(parked, { recursive: true });
    renameSync(
      join(directory, 'etc/kubernetes/manifests/kube-apiserver.yaml'),
      join(parked, 'kube-apiserver.yaml'),
    );
    process.kill(lab.nodes.list().find(({ instanceId }) => instanceId === leaver).apiserverPid, 'SIGKILL');
    await scenario.next('apiserver-stopped', since);
    // A log that is shorter than the stored one would be another cluster's.
    await scenario.eventually('the log to be as long', async () => {
      const { raftIndex } = await scenario.status(leader);
      expect(Number(raftIndex)).toBeGreaterThan(stored.clusters.main.commitIndex);
    });

    const table = tableOf(lab);
    await restore(table, snapshot, names);
    revive();
    await scenario.settle(leaver);
    const { clusters } = await scenario.verify('every instance is new');
    expect(clusters[0].removals).toMatchObject([{ instanceId: leaver, apiServerRunning: false }]);

    // It carried on, and neither began again nor called the handover off.
    expect([...scenario.commands('stop-api'), ...scenario.commands('start-api')]).toEqual([]);
    const journal = [];
    for await (const entry of readJournal(table)) journal.unshift(entry);
    table.client.destroy();
    expect(journal.map(({ sequence }) => sequence)).toEqual(journal.map((_, i) => i + 1));
    expect(journal[stored.sequence - 1]).toMatchObject({
      kind: 'change',
      code: 'remove-member',
      instanceId: leaver,
    });
    expect(journal.slice(stored.sequence)).toContainEqual(
      expect.objectContaining({ kind: 'complete', code: 'handed-over', instanceId: leaver }),
    );
  }));
