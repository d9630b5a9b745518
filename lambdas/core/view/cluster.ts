import type { Config } from '../../config';
import type { Member } from '../observation';
import type { ClusterState, MemberState } from '../state';
import { collidingIds, pinnedOnly } from './cluster-id';
import { judgeHealth } from './health';
import { hostsOf, mapMember } from './mapping';
import { isAnswered, probesOf } from './probes';
import { isCertain, isHealthy } from './terms';
import type { Answered, Cluster, EtcdMember, View } from './types';

type Context = Pick<View, 'observation' | 'state' | 'config' | 'now' | 'instances'>;

/** Undefined for an optional cluster that this installation does not have. */
export function viewCluster(
  context: Context,
  { name, presentIf }: Config['clusters'][number],
): Cluster | undefined {
  const { state, observation, instances, now } = context;
  const known = state.clusters[name];
  const probes = probesOf(name, instances);
  if (presentIf && !known) {
    const own = probes.filter(({ through }) => !through);
    if (own.length > 0 && own.every(({ probe }) => !probe.reached && probe.why === 'absent'))
      return undefined;
  }

  const answers = probes.filter(isAnswered);
  const ours = known ? pinnedOnly(answers, known) : [];
  const readers = ours.filter(({ probe }) => probe.read);
  const { records, ...membership } = membershipOf(ours, known);
  const { quorum } = membership;
  // A member that is stuck goes on naming a leader that the rest have long replaced.
  const current = quorum ? readers : ours;

  const members = Object.entries(records).map(([id, record]): EtcdMember => {
    const routes = ours.filter(({ probe }) => probe.status.memberId === id);
    const status = routes[0]?.probe.status;
    record.seenAt ??= now;
    const { instance, candidates } = mapMember(record, routes, instances, observation.startedAt);
    const member = {
      id,
      cluster: name,
      record,
      instance,
      candidates,
      status,
      routes,
      hosts: hostsOf(record.peerUrls),
      learner: record.learner,
      started: record.name !== '',
      namedLeader: current.some(({ probe }) => probe.status.leader === id && probe.status.memberId !== id),
    };
    const { spell, ...health } = judgeHealth(
      member,
      { clusterId: known?.id, quorum, probes, answers: routes },
      context,
    );
    Object.assign(record, {
      spell,
      instanceId: instance?.id ?? record.instanceId,
      version: status?.version ?? record.version,
    });
    return Object.assign(member, health);
  });
  for (const member of members) member.instance?.members.push(member);

  const leaders = new Set(members.filter(isHealthy).map(({ status }) => status?.leader));
  const foreign = answers.filter((answer) => !ours.includes(answer));
  return {
    name,
    id: known?.id,
    members,
    ...membership,
    leader: leaders.size === 1 ? members.find(({ id }) => leaders.has(id)) : undefined,
    alarms: readers
      .flatMap(({ probe }) => (probe.alarms ? [probe.alarms] : []))
      .sort((a, b) => b.length - a.length)[0],
    commitIndex:
      readers.length > 0 ? Math.min(...readers.map(({ probe }) => probe.status.commitIndex)) : undefined,
    foreign: instances.flatMap((instance) => {
      const answer = answers.find(({ at }) => at === instance);
      return answer && foreign.includes(answer) ? { instance, clusterId: answer.probe.status.clusterId } : [];
    }),
    collidingIds: collidingIds(foreign),
  };
}

/** Only a list beside a linearizable read replaces the remembered one. A doubtful list adds, but takes nothing away. */
function membershipOf(answers: Answered[], known: ClusterState | undefined) {
  const listing = answers.filter(({ probe }) => probe.members);
  const backed = listing.filter(({ probe }) => probe.read);
  const quorum = backed.length > 0;
  const lists = (quorum ? backed : listing).map(({ probe }) => probe.members!);
  const changing = quorum && new Set(lists.map(fingerprint)).size > 1;
  const certain = isCertain({ quorum, changing });

  const records: Record<string, MemberState> = {};
  if (!certain) for (const [id, record] of Object.entries(known?.members ?? {})) records[id] = { ...record };
  for (const { id, name, peerUrls, learner } of lists.flat()) {
    const record = known?.members[id];
    if (certain || !record) records[id] = { ...record, name, peerUrls, learner };
  }
  return { records, quorum, changing, listed: listing.length > 0 };
}

const fingerprint = (members: Member[]): string =>
  members
    .map(({ id, learner }) => `${id}${learner ? '?' : ''}`)
    .sort()
    .join();
