import { MINUTE, story, type Story } from './story';

const DELETES = { config: { deleteNode: true } };

/** Plays the node script's part in `delete-node`, and keeps the subject of each order. */
function deletions(s: Story, succeeds = () => true, editReport?) {
  const subjects: object[] = [];
  s.tamper(({ etcd }) => {
    const { apply, observe } = etcd;
    etcd.observe = async (...look) => {
      const reports = structuredClone(await observe(...look));
      for (const report of reports) if (report.answered) editReport?.(report);
      return reports;
    };
    etcd.apply = async (order) => {
      if (order.change.verb !== 'delete-node') return apply(order);
      subjects.push(order.change.subject);
      return succeeds() ? { status: 'done', detail: '' } : { status: 'failed', detail: 'it was not deleted' };
    };
  });
  return subjects;
}

story('the Node of a running leaver is sought by its address', DELETES, async (s) => {
  const subjects = deletions(s);
  const { address } = s.host('B').instance;
  s.terminate('B');
  await s.gone('B');
  expect(subjects).toEqual([{ instanceId: 'B', address }]);
});

story("a dead instance's Node is sought again once it can have fallen silent", DELETES, async (s) => {
  const silentAt = s.clock.now() + 110_000;
  const subjects = deletions(s, () => s.clock.now() >= silentAt);
  const formerAddress = s.host('B').instance.address;
  s.autoScaling.terminateMachine('B');
  await s.pass(10 * MINUTE);
  expect(subjects).toEqual(Array(2).fill({ instanceId: 'B', formerAddress }));
  expect(s.entry('skip').message).not.toContain('delete-node');
  expect(s.table.memory.wait).toBeUndefined();
});

story(
  'a Node that cannot be deleted holds no hook, and is reported',
  { ...DELETES, group: { launchTiming: 'after' } },
  async (s) => {
    const subjects = deletions(s, () => false);
    s.autoScaling.terminateMachine('B');
    await s.gone('B');
    expect(subjects).toHaveLength(1);
    await s.until('B skip');
    expect(s.entry('skip').message).toContain('delete that by hand');
    expect(subjects).toHaveLength(2);
  },
);

story('an address that a live instance has taken names no Node', DELETES, async (s) => {
  const subjects = deletions(s, () => false);
  const formerAddress = s.host('B').instance.address;
  s.hosts.tempers = ['never-joins'];
  s.autoScaling.terminateMachine('B');
  await s.until(() => subjects.length > 0 && s.hosts.all.has('D'));
  s.host('D').instance.address = formerAddress;
  await s.until('B skip');
  expect(subjects.at(-1)).toEqual({ instanceId: 'B' });
});

story('an address that a member outside the groups has taken names no Node', DELETES, async (s) => {
  const formerAddress = s.host('B').instance.address;
  const other = { id: 'ff', name: 'other', peerUrls: [`https://${formerAddress}:2380`], learner: false };
  const subjects = deletions(
    s,
    () => false,
    ({ clusters: { main } }) => {
      if (subjects.length === 0) return;
      for (const { members } of [main.local, ...Object.values(main.peers)]) members?.push(other);
      if (!main.local.reached) return;
      main.peers[formerAddress] = { ...main.local, status: { ...main.local.status, memberId: other.id } };
    },
  );
  s.hosts.tempers = ['never-joins'];
  s.autoScaling.terminateMachine('B');
  await s.until(() => subjects.length === 2);
  expect(subjects).toEqual([{ instanceId: 'B', formerAddress }, { instanceId: 'B' }]);
});
