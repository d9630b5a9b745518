import { HANDOVER, MINUTE, story } from './story';

story('a hook that another tool completes is alarmed, and its member is tidied away', {}, async (s) => {
  s.terminate('B');
  await s.pass(20);
  s.autoScaling.complete({ group: 'cp', name: 'etcd-handover', instanceId: 'B' }, 'CONTINUE', 'rival');
  await s.until('B skip', 15);
  await s.until(() => s.members() === 'ACD');
  expect(s.steps()).toEqual(['B: hook-lost remove-member skip']);
  expect(s.metrics.HooksLost).toBe(1);
});

story('a follower leaves with no transfer at all', {}, async (s) => {
  const { term } = s.etcd();
  s.terminate('B');
  await s.gone('B');
  expect(s.steps()).toEqual([`B: ${HANDOVER}`]);
  expect(s.etcd().term).toBe(term);
});

story(
  'quorum lost to a voter that never started changes nothing, and points to the recovery page',
  {},
  async (s) => {
    s.hosts.tempers = ['stuck-voter'];
    s.terminate('B');
    await s.until(() => s.members() === 'ABCD');
    s.etcdOf('C', 'crashed');
    await s.pass(17 * MINUTE);
    expect(s.steps()).toEqual([]);
    s.expectHeld('B', 'no-quorum', '(C)', '(D) has never started');
    expect(s.notifications).toContainEqual(
      expect.stringMatching(/stalled: no-quorum.*etcd-handover recover/s),
    );
  },
);

story('a replacement that starts a cluster of its own does not count', {}, async (s) => {
  s.hosts.tempers = ['own-cluster'];
  s.terminate('B');
  await s.pass(6 * MINUTE);
  expect(s.steps()).toEqual([]);
  s.expectHeld('B', 'foreign-cluster', 'D', s.host('D').seats.get('main')!.etcd.id);
});

story('nor does remove-first make a place for it', { config: { order: 'remove-first' } }, async (s) => {
  s.hosts.tempers = ['own-cluster'];
  s.lambdasDown = true;
  s.terminate('B');
  await s.until(() => s.hosts.all.get('D')?.seats.size === 1);
  s.lambdasDown = false;
  await s.pass(6 * MINUTE);
  expect(s.members()).toBe('ABC');
  s.expectHeld('B', 'foreign-cluster', 'D');
});

story('a removal whose reply is lost is found done at the next look', {}, async (s) => {
  s.terminate('B');
  s.before('remove-member', () => s.faults.once('etcd-reply-lost'));
  await s.gone('B');
  expect(s.steps()).toEqual([`B: ${HANDOVER}`]);
  expect(s.secondsBetween('remove-member', 'handed-over')).toBeLessThan(20);
});

story('a Lambda that dies just after the removal is followed by one that finishes', {}, async (s) => {
  s.terminate('B');
  s.before('remove-member', (lambda) => s.clock.after(100, () => (lambda.dead = true)));
  await s.gone('B');
  expect(s.steps()).toEqual([`B: ${HANDOVER}`]);
});

story('a leader whose agent is dead is not taken for dead, and hands over through a peer', {}, async (s) => {
  s.host('A').agent = false;
  s.terminate('A');
  await s.until(() => s.leader() !== 'A', 15);
  await s.pass(4 * MINUTE);
  expect(s.steps()).toEqual(['A: move-leader begin']);
  s.expectHeld('A', 'node-unreachable', 'A does not answer', 'stop-api');

  await s.gone('A');
  expect(s.steps()).toEqual(['A: skip remove-member skip handed-over']);
  expect(s.secondsBetween('begin', 'remove-member')).toBeGreaterThanOrEqual(5 * MINUTE);
});

story('three replacements that form a healthy cluster of their own free nobody', {}, async (s) => {
  s.hosts.tempers = ['own-cluster', 'never-joins', 'never-joins'];
  s.terminate('A', 'B', 'C');
  await s.until(() => s.hosts.all.get('D')?.seats.size === 1);
  const { etcd } = s.host('D').seats.get('main')!;
  for (const host of ['E', 'F'].map(s.host)) {
    host.seats.set('main', { etcd, member: etcd.found(host.instance.address, host.version) });
  }
  await s.pass(6 * MINUTE);
  s.expectHeld('ABC', 'foreign-cluster', etcd.id);

  for (const id of 'ABC') s.host(id).agent = false;
  s.firewalled = true;
  await s.pass(6 * MINUTE);
  expect(s.steps()).toEqual([]);
  s.expectHeld('ABC', 'foreign-cluster', s.etcd().id, etcd.id);
});

story(
  'after a Lambda dies with a removal in flight, no other change is sent until it expires',
  {
    group: { desired: 5 },
    config: { preset: 'systemd', leaseSeconds: 5 },
  },
  async (s) => {
    s.before('remove-member', (lambda) => {
      s.commandDelay = 29_000;
      s.clock.after(100, () => (lambda.dead = true));
    });
    s.autoScaling.terminateInGroup('B', true);
    await s.until('B remove-member');
    s.autoScaling.terminateMachine('C');
    await s.pass(25);
    expect(s.steps()).toEqual(['B: begin remove-member']);
    s.expectHeld('B', 'change-pending', 'remove-member');

    s.commandDelay = undefined;
    await s.gone('B', 'C');
    await s.until(() => s.members() === 'ADEF');
  },
);

story(
  'two dead members of five are both removed before any waiting',
  { group: { desired: 5 } },
  async (s) => {
    s.hosts.tempers = ['never-joins', 'never-joins'];
    s.etcdOf('B', 'crashed');
    s.etcdOf('C', 'crashed');
    s.terminate('B', 'C');
    await s.pass(90);
    expect(s.members()).toBe('ADE');
    s.expectHeld('BC', 'awaiting-replacement', 'F, G must join');
  },
);

story('the nameless learner of an instance that never started etcd is found and removed', {}, async (s) => {
  s.hosts.tempers = ['stuck-learner'];
  s.autoScaling.setDesired('cp', 4);
  await s.until(() => s.members() === 'ABCD');
  s.autoScaling.terminateInGroup('D', true);
  await s.until('D not-a-member', 20);
  expect(s.steps()).toEqual(['D: remove-member retire not-a-member']);
  expect(s.members()).toBe('ABC');
});

for (const managed of [true, false]) {
  story(
    `the cluster moves to ${managed ? 'a managed' : 'an unmanaged'} group one member at a time`,
    {},
    async (s) => {
      if (managed) s.reconfigure({ groups: ['cp', 'next'] });
      s.autoScaling.createGroup({ name: 'next', desired: 3 });
      await s.until(() => s.etcd().voters.length === 6);
      s.autoScaling.emptyGroup('cp');
      await s.gone('A', 'B', 'C');
      expect(s.steps()).toEqual([`A: move-leader ${HANDOVER}`, `B: ${HANDOVER}`, `C: ${HANDOVER}`]);
      expect(s.members()).toBe('DEF');
    },
  );
}

story('a node with a cluster of its own still tells of ours, when no other answers', {}, async (s) => {
  s.hosts.tempers = ['own-cluster'];
  s.autoScaling.resize('cp', { desired: 4 });
  await s.until(() => s.hosts.all.get('D')?.seats.size === 1);
  for (const id of 'ABC') s.host(id).agent = false;
  s.terminate('D');
  await s.until('D not-a-member', 20);
  expect(s.metrics.ClusterUnseen).toBe(0);
});

story(
  'behind a firewall, a member whose agent is dead is unknown and is not removed',
  { group: { suspended: ['Launch'] } },
  async (s) => {
    s.lead('B');
    s.firewalled = true;
    s.host('A').agent = false;
    s.terminate('A');
    await s.pass(10 * MINUTE);
    expect(s.steps()).toEqual([]);
    expect(s.members()).toBe('ABC');
    const { view } = await s.whatIf(() => undefined);
    expect(view.instances[0]!.members[0]).toMatchObject({
      health: 'unknown',
      detail: expect.stringContaining('agent'),
    });
  },
);
