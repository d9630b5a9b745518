import { CAUSES } from './causes';
import type { Change } from './command';
import type { HexId } from './observation';
import {
  cameAndGoes,
  isCertain,
  isHealthy,
  joining,
  votersOf,
  hasVote,
  type Cluster,
  type EtcdMember,
  type Instance,
  type View,
} from './view';

/** Every reason for holding, and what an operator can do about it. docs/runbook.md has a section for each. */
export const REASONS = {
  'no-quorum': 'Bring the missing members back. If they are lost for good, run `etcd-handover recover`.',
  'cluster-unseen':
    'The cluster may be fine. Mend what keeps us from seeing it: `etcd-handover check` has the fix for each node.',
  'cluster-changing':
    'Nothing, unless it lasts: then look for elections or membership changes in the etcd logs.',
  'only-copy':
    'Raise the desired capacity again, and the maximum if that is 0. To end the cluster, take a snapshot and `release` each instance.',
  'awaiting-replacement':
    'See why the new instance has not joined: its boot log, and whether it can reach the cluster.',
  'no-replacement':
    'See why the group launches nothing: suspended processes, capacity, or its launch template.',
  'member-unhealthy': 'Repair that member, or terminate its instance so that it is replaced first.',
  'member-diverged': "Terminate that member's instance, and no other until it has gone.",
  'data-disputed': 'Snapshot each member, find out whose data is right, and remove the others with etcdctl.',
  'data-unchecked':
    'Mend the error. If the database is too large to hash in time, set `compareHashes: false`.',
  'copy-unproven':
    "Get that member's etcd running. If it cannot be, save its data directory and `release` its instance, or terminate one that is not held.",
  'repair-held': 'Mend what keeps the repair from starting, or terminate the instance yourself.',
  'foreign-cluster':
    'Fix the user data so that new nodes join, then terminate that instance. After a restore, `adopt`.',
  settling: 'Nothing, unless it lasts: then a member keeps falling in and out of health.',
  'learner-pending': 'Let the join finish. If it is stuck, terminate the joining instance.',
  'etcd-alarm': 'Cure its cause, then run `etcdctl alarm disarm`.',
  'quorum-at-risk':
    'Bring more members to health. If an instance that is leaving is hung, stop it through EC2.',
  'last-member': 'Add a second node. To end the cluster, take a snapshot and `release` the instance.',
  'outage-unavoidable': 'Grow to three nodes, or set `acceptOutage`, or `release` the instance.',
  'member-away': 'See why the replacement has not attached the volume and started etcd.',
  'version-mismatch': 'Put a version that works in the launch template, then terminate the new instance.',
  'unmapped-member':
    'Find out whose member it is. If it is dead, remove it with `etcd-handover remove-member`.',
  'api-not-ready': 'Repair that API server, or terminate its instance so that it is replaced first.',
  'endpoint-stale':
    'See what updates the record. If the name points at a load balancer, unset `apiEndpoint`.',
  'balancer-unhealthy': "Check the load balancer's health check against the new node.",
  'may-join': 'Mend its SSM agent, or add a node. While it has no member, you can stop it through EC2.',
  'not-allowed': 'Report it: the safety gate refused a step that should not have been proposed.',
  'node-unreachable': "Check the node's SSM agent.",
  'change-failed': 'Read the error. The change is tried again, with back-off.',
  'change-pending': 'Nothing: the change gets a result or expires by itself.',
  'leaving-soon': 'Nothing, unless it lasts: then see which load balancer or other hook keeps the instance.',
  'launch-gated': 'See why the new instance has not joined, or why its API server is not ready.',
  'join-incomplete': 'Read the log of the join on the node. Finish it by hand, or terminate the instance.',
  paused: 'Run `etcd-handover resume`.',
  'observe-mode': 'Set `mode: active`, or do the step by hand and `release` the instance.',
} as const;

export type ReasonCode = keyof typeof REASONS;

/** What a journal entry's `code` can be, beside a reason. */
export type ActionCode =
  | Change['verb']
  // The end of a termination hook, and of a launch hook.
  | ('handed-over' | 'not-a-member' | 'no-launch' | 'cluster-ending' | 'volume-needed' | 'abandoned')
  | ('released' | 'observed' | 'joined' | 'founder' | 'no-place' | 'warm-pool' | 'join-abandoned')
  // State transitions, and events.
  | ('begin' | 'call-off' | 'prepared' | 'skip' | 'join-failed' | 'join-clear' | 'refuse' | 'adopt')
  | (
      | 'close-pending'
      | 'cancel-refresh'
      | 'idle'
      | 'held'
      | 'hook-lost'
      | 'pinned'
      | 'completing'
      | 'withheld'
    )
  | ('compare' | 'diverged' | 'disputed' | 'repair');
export type Code = ReasonCode | ActionCode;

/** `cluster` is given where a rule can do something about the reason. */
export type Reason = { code: ReasonCode; message: string; cluster?: string };
export const reason = (code: ReasonCode, message: string): Reason => ({ code, message });

export const describeMember = ({ cluster, id, instance, hosts }: EtcdMember): string =>
  `${cluster} member ${id} (${instance?.id ?? (hosts.join(', ') || 'no address')})`;
const who = describeMember;
const stateOf = (member: EtcdMember) =>
  `${who(member)} ${member.detail}.${member.fix ? ` ${member.fix}` : ''}`;

export const codeOf = ({ record: { data } }: EtcdMember): ReasonCode =>
  data?.is === 'diverged'
    ? 'member-diverged'
    : data?.is === 'disputed'
      ? 'data-disputed'
      : 'member-unhealthy';

const ids = (instances: Instance[], joint = ', ') => instances.map(({ id }) => id).join(joint);

/** A foreign cluster can have the pinned id, and a message that gave only the id would then make no sense. */
export function describeForeignId(cluster: Cluster, clusterId: HexId): string {
  if (clusterId === cluster.id) return `${clusterId} (ours, but with other data)`;
  return cluster.collidingIds.includes(clusterId) ? `${clusterId} (which two clusters share)` : clusterId;
}

/** The gate's sentences, kept apart so that it reads as logic alone. */
export const because = {
  notAllowed: (what: string) => reason('not-allowed', `The safety gate refuses: ${what}.`),
  undone: (step: string, { id }: Instance) => reason('not-allowed', `${step} has not been done on ${id}.`),
  paused: (why?: string) => reason('paused', why ? `Paused (${why}).` : 'Paused.'),
  observing: () => reason('observe-mode', 'Only observing.'),
  inFlight: ({ verb, on }: Change, overAt: number) =>
    reason(
      'change-pending',
      `Waiting for the result of ${verb} on ${on.instanceId}, until ${new Date(overAt).toISOString()} at the latest.`,
    ),
  leaderUnclear: (cluster: string) =>
    reason('cluster-changing', `The members of ${cluster} disagree on who leads.`),
  leads: (member: EtcdMember) => reason('cluster-changing', `${who(member)} is still named as leader.`),
  mayBelong: (member: EtcdMember, instance: Instance) =>
    reason(
      'unmapped-member',
      `${who(member)} may belong to ${ids(member.candidates, ' or ') || instance.id}, and nothing says for sure.`,
    ),
  onlyCopy: (cluster: string) =>
    reason(
      'only-copy',
      `Every voter of ${cluster} is in a group scaled to zero, and they hold the only copy of the data.`,
    ),
  lastMember: (member: EtcdMember) => reason('last-member', `${who(member)} is the only voter.`),
  noMajority: (member: EtcdMember, left: number, voters: number) =>
    reason('quorum-at-risk', `Without ${who(member)}, only ${left} of ${voters} voters could be counted on.`),
  outage: (member: EtcdMember, voters: number) =>
    reason(
      'outage-unavoidable',
      `${member.cluster} has ${voters} voter(s), so it is down until ${who(member)} is back.`,
    ),
  mayJoin: ({ id, silence }: Instance, cluster: string) =>
    reason(
      'may-join',
      `${id} could not be kept from joining${silence ? ` (${silence})` : ''}. If it joined and went off, ${cluster} would lose its quorum.`,
    ),
  away: (member: EtcdMember) =>
    reason('member-away', `${who(member)} is being replaced, and is not back yet.`),
  unhealthy: (member: EtcdMember) => reason(codeOf(member), stateOf(member)),
  unchecked: (cluster: string, problem?: string) => ({
    ...reason(
      'data-unchecked',
      `The hashes of the members of ${cluster} ${problem ? `could not be compared: ${problem}` : 'have yet to be compared'}.`,
    ),
    cluster,
  }),
  lastWitness: (member: EtcdMember, copy: EtcdMember) =>
    reason(
      'copy-unproven',
      `${stateOf(member)} Its data has not been compared with that of ${who(copy)}, which is new, and may be the better.`,
    ),
  settling: (members: EtcdMember[], seconds: number) => {
    const back = members.find(
      // With two clusters, its member in the second has not been removed yet.
      (each) => each.instance?.record.removed && cameAndGoes(each, each.instance.record.departure?.since),
    )?.instance;
    return back
      ? reason(
          'may-join',
          `${back.id} could not be kept from joining, and has joined again since its removal.`,
        )
      : reason('settling', `${members.map(who).join(', ')} must stay healthy for ${seconds} s.`);
  },
  learner: (member: EtcdMember) => reason('learner-pending', `${who(member)} is still a learner.`),
  alarm: ({ name, alarms, members }: Cluster, alarm = alarms?.[0]) => {
    if (!alarm) return reason('etcd-alarm', `The alarms of ${name} could not be listed.`);
    const left = members.every(({ id }) => id !== alarm.memberId);
    const outlived = left ? ' That is no member now, so clear the alarm with `etcdctl alarm disarm`.' : '';
    return reason(
      'etcd-alarm',
      `${name} has a ${alarm.type} alarm from member ${alarm.memberId}.${outlived}`,
    );
  },
  rival: (cluster: Cluster, { instance, clusterId }: Cluster['foreign'][number]) =>
    reason(
      'foreign-cluster',
      `${instance.id} runs cluster ${clusterId}, which may be as old as the pinned ${cluster.id}. Run \`adopt\` if it is the right one, and \`release\` if not.`,
    ),
  foreign: (cluster: Cluster, { instance, clusterId }: Cluster['foreign'][number]) =>
    reason(
      'foreign-cluster',
      `${instance.id} runs a cluster of its own (id ${describeForeignId(cluster, clusterId)}), so it does not count toward ${cluster.id}.`,
    ),
  notServing: ({ id, silence }: Instance, code: ReasonCode = 'api-not-ready') =>
    reason(code, `The API server on ${id} is not ${silence ? `known to be ready (${silence})` : 'ready'}.`),
  noneServing: () => reason('api-not-ready', 'No other API server is known to be ready.'),
  noneStays: (view: View, name: string) =>
    reason(
      joining(view).length > 0 ? 'awaiting-replacement' : 'no-replacement',
      `Every voter is leaving, so ${name} can give no node that stays.`,
    ),
  notInEndpoint: (name: string) => reason('endpoint-stale', `${name} gives no node that stays.`),
  endpointCached: (name: string, ttl: number) =>
    reason('endpoint-stale', `Clients may keep the old answer for ${name} for up to ${ttl} s.`),
  notBalanced: ({ id }: Instance) =>
    reason('balancer-unhealthy', `${id} is not yet known to be healthy behind its load balancer.`),
  notVoting: ({ id }: Instance) =>
    reason('launch-gated', `${id} is not yet a settled, healthy voter in every etcd cluster.`),
  silent: ({ id, silence }: Instance) =>
    reason('node-unreachable', `${id} is to join, but does not answer (${silence}).`),
  joinedInPart: (member: EtcdMember) =>
    reason('join-incomplete', `The join of ${member.instance?.id} failed, but ${who(member)} may be voting.`),
};

/** Names the most telling cause, if some member list, or that of the `only` cluster, cannot be relied on. */
export function doubtOf(view: View, only?: string): Reason | undefined {
  const { clusters } = view;
  if (clusters.length === 0)
    return reason(
      'cluster-unseen',
      'No node has any etcd cluster of the config. Check `presentIf` and the preset.',
    );
  const cluster = clusters.find((each) => !isCertain(each) && (only ?? each.name) === each.name);
  if (!cluster) return undefined;
  const { name, id, foreign } = cluster;
  if (cluster.changing) return reason('cluster-changing', `The members of ${name} changed while we looked.`);
  if (foreign.length > 0 && cluster.members.every(({ routes }) => routes.length === 0)) {
    const answers = foreign.map(
      ({ instance, clusterId }) => `${instance.id} answers with ${describeForeignId(cluster, clusterId)}`,
    );
    return reason(
      'foreign-cluster',
      `The id of ${name} is ${id ?? 'not pinned yet'}, and ${answers.join(', ')}.`,
    );
  }
  return cluster.lost
    ? reason('no-quorum', `${name} has no quorum, so nothing is changed. ${evidenceOf(view, cluster)}`)
    : reason('cluster-unseen', `We cannot tell whether ${name} has quorum. ${evidenceOf(view, cluster)}`);
}

/** What was seen in place of a quorum: of each member, and of each node that none maps to. Each fix comes once. */
export function evidenceOf({ instances }: View, { name, members }: Cluster): string {
  const others = instances.filter((each) => !each.gone && members.every(({ instance }) => instance !== each));
  const seen = [
    ...members.map((member) => ({ text: `${who(member)} ${member.detail}.`, fix: member.fix })),
    ...others.flatMap(({ id, answer, silence, cause }) => {
      const probe = answer?.clusters[name]?.local;
      if (probe?.reached) return [];
      const known = probe?.cause ?? cause;
      return {
        text: `${id}: ${probe ? `${probe.why}, ${probe.detail}` : silence}.`,
        fix: known && CAUSES[known],
      };
    }),
  ].slice(0, 9);
  return [...seen.map(({ text }) => text), ...new Set(seen.flatMap(({ fix }) => fix ?? []))].join(' ');
}

/** Names the most telling cause of too few voters. `obstacle` is what keeps a launched replacement out, if anything. */
export function whyShort(
  view: View,
  cluster: Cluster,
  instance: Instance,
  count: number,
  obstacle?: Reason,
): Reason {
  const tally = `Without ${instance.id}, ${cluster.name} has ${count} healthy voter(s) of the ${view.wanted} wanted`;
  const others = votersOf(cluster).filter((voter) => voter.instance !== instance);
  // Its own member comes last, but counts: etcd refuses a join while any voter is out of touch.
  const sick = [...others, ...instance.members].find((voter) => hasVote(voter) && !isHealthy(voter));
  if (sick) return reason(codeOf(sick), `${tally}: ${stateOf(sick)}`);
  if (obstacle) return obstacle;
  if (joining(view).length > 0)
    return reason('awaiting-replacement', `${tally}: ${ids(joining(view))} must join.`);
  const unheld = others.find(
    ({ instance: other }) => other?.mayTerminate && ['draining', 'waiting'].includes(other.phase),
  );
  if (unheld) return reason('leaving-soon', `${tally}: ${who(unheld)} is leaving, and we do not hold it.`);
  const suspended = instance.group?.suspended.includes('Launch') ? ' (the Launch process is suspended)' : '';
  return reason('no-replacement', `${tally}, and no replacement has launched${suspended}.`);
}

export function atFullStrength({ wanted, clusters }: View): string {
  if (wanted > 0) return `the ${wanted} wanted voter(s) are healthy`;
  return clusters.some(({ members }) => members.some(({ instance }) => !instance))
    ? 'the voters outside the managed groups are healthy'
    : 'the voters that remain are a quorum';
}
