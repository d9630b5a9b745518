import type { Config } from '../../config';
import type { Member, NoAnswer } from '../observation';
import type { ClusterState, MemberState } from '../state';
import { HOUR, lasted } from '../time';
import { collidingIds, pinnedOnly } from './cluster-id';
import { flagged, judgeData, revisionsDiffer, spanOf } from './data';
import { failureOn, judgeHealth } from './health';
import { hostsOf, mapMember } from './mapping';
import { isAnswered, probesOf, showsNoEtcd } from './probes';
import { isCertain, majority } from './terms';
import type { Answered, Cluster, EtcdMember, View } from './types';

type Context = Pick<View, 'observation' | 'state' | 'config' | 'now' | 'instances'>;

/** Undefined for an optional cluster that this installation does not have. */
export function viewCluster(context: Context, layout: Config['clusters'][number]): Cluster | undefined {
  const { state, instances, config, now } = context;
  const { name, presentIf } = layout;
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
  const { records, ...membership } = membershipOf(ours, known, context);
  const { quorum } = membership;
  // A member that is stuck goes on naming a leader that the rest have long replaced.
  const current = quorum ? readers : ours;
  const alarms = readers
    .flatMap(({ probe }) => (probe.alarms ? [probe.alarms] : []))
    .sort((a, b) => b.length - a.length)[0];

  const copies = Object.entries(records).map(([id, record]) => {
    const routes = ours.filter(({ probe }) => probe.status.memberId === id);
    return { id, record, routes, span: spanOf(routes) };
  });
  const voters = copies.filter(({ record }) => !record.learner);
  const found = judgeData(voters, voters, revisionsDiffer);
  for (const voter of voters) {
    const { record, span } = voter;
    const is = found.get(voter);
    if (config.compareHashes) record.data = is ? flagged(record, is, now) : record.data;
    // With no hashes to clear it, a finding ends once the revisions have not shown it for an hour.
    else if (is) record.data = { is, at: now };
    else if (span && lasted(record.data?.at, HOUR, now)) record.data = undefined;
  }

  const steady =
    voters.filter(({ routes }) => routes.some(({ probe }) => probe.read)).length >= majority(voters.length);
  const quickest = Math.min(...readers.map(({ probe }) => probe.milliseconds ?? 0));
  // etcd 3.4 and 3.5 can blame the wrong member, so our own comparison comes first.
  const accusations = voters.some(({ record }) => record.data?.is === 'diverged') ? [] : (alarms ?? []);

  const members = copies.map(({ id, record, routes, span }): EtcdMember => {
    const status = routes[0]?.probe.status;
    const { instance, candidates } = mapMember(record, routes, context);
    const member = {
      id,
      cluster: name,
      record,
      instance,
      candidates,
      status,
      routes,
      span,
      hosts: hostsOf(record.peerUrls),
      learner: record.learner,
      started: record.name !== '',
      namedLeader: current.some(({ probe }) => probe.status.leader === id && probe.status.memberId !== id),
    };
    const blamed = accusations.some(({ type, memberId }) => type === 'CORRUPT' && memberId === id);
    const { history, verdict, ...more } = judgeHealth(
      member,
      { clusterId: known?.id, quorum, steady, quickest, probes, answers: routes, blamed },
      context,
    );
    Object.assign(record, history, {
      instanceId: instance?.id ?? record.instanceId,
      version: status?.version ?? record.version,
    });
    return Object.assign(member, verdict, more);
  });
  for (const member of members) member.instance?.members.push(member);

  const leaders = new Set(members.filter(({ serves }) => serves).map(({ status }) => status?.leader));
  const foreign = answers.filter((answer) => !ours.includes(answer));
  // After a restore, the cluster that answers is the one that matters.
  const superseded = ours.length === 0 && foreign.length > 0;
  const via = `${config.transport} ${layout.listen}:${layout.port}`;
  const answeredVia = ours.length > 0 ? via : known?.answeredVia;
  return {
    name,
    id: known?.id,
    answeredVia,
    members,
    ...membership,
    lost: readers.length === 0 && !superseded && isLost(context, name, members, answeredVia === via),
    leader: leaders.size === 1 ? members.find(({ id }) => leaders.has(id)) : undefined,
    alarms,
    commitIndex:
      readers.length > 0 ? Math.min(...readers.map(({ probe }) => probe.status.commitIndex)) : undefined,
    foreign: instances.flatMap((instance) => {
      const answer = answers.find(({ at }) => at === instance);
      return answer && foreign.includes(answer) ? { instance, clusterId: answer.probe.status.clusterId } : [];
    }),
    collidingIds: collidingIds(foreign),
  };
}

/**
 * Whether those that could be part of a quorum are too few. If A knows of no leader and B and C are merely unheard,
 * B and C may be a quorum without A. So may instances that we cannot ask, and that we do not know as members.
 */
function isLost(
  { instances, config }: Context,
  name: string,
  members: EtcdMember[],
  wayWorks: boolean,
): boolean {
  // With a wrong port in the config every etcd seems to refuse.
  const isAbsent = (probe?: NoAnswer) => wayWorks && showsNoEtcd(config, probe);
  // A leader without a quorum steps down within seconds, so our list must be out of date.
  if (members.some(({ id, status }) => status?.leader === id)) return false;
  const isOut = (member: EtcdMember) => {
    const { instance, status, silent } = member;
    if (status || !silent) return status !== undefined && !status.leader;
    return instance?.stopped === true || (isAbsent(failureOn(member)) && instance?.answer?.api !== 'ready');
  };
  const unheard = instances.filter((instance) => {
    const own = instance.answer?.clusters[name]?.local;
    const known = members.some((member) => member.instance === instance);
    const heard = own && (own.reached || isAbsent(own) || own.why === 'missing-file');
    return !known && !heard && !instance.stopped && instance.machine !== 'pending';
  });
  // We may have missed a removal. Of A and B, A is removed and stops. B is unheard, and alone a quorum now.
  const voters = members.filter(({ learner }) => !learner).length;
  return (
    voters > 0 && members.filter((member) => !isOut(member)).length + unheard.length < majority(voters - 1)
  );
}

/** Only a list beside a linearizable read replaces the remembered one. A doubtful list adds, but takes nothing away. */
function membershipOf(answers: Answered[], known: ClusterState | undefined, { config, now }: Context) {
  const listing = answers.filter(({ probe }) => probe.members);
  const backed = listing.filter(({ probe }) => probe.read);
  const quorum = backed.length > 0;
  const lists = (quorum ? backed : listing).map(({ probe }) => probe.members!);
  const changing = quorum && lists.some((list) => !isSameList(list, lists[0]!));
  const certain = isCertain({ quorum, changing });

  const remembered = known?.members ?? {};
  const isFirstList = Object.keys(remembered).length === 0;
  const records: Record<string, MemberState> = {};
  if (!certain) for (const id in remembered) records[id] = { seenAt: now, ...remembered[id]! };
  for (const { id, name, peerUrls, learner } of certain ? lists.at(-1)! : lists.flat()) {
    const record = remembered[id];
    // Even in our first list, one that does not vote yet is a copy of the leader in the making.
    const unproven = (config.compareHashes && (!isFirstList || learner || name === '')) || undefined;
    if (certain || !record)
      records[id] = { seenAt: now, ...(record ?? { unproven }), name, peerUrls, learner };
  }
  return { records, quorum, changing, listed: listing.length > 0 };
}

const isSameList = (a: Member[], b: Member[]): boolean =>
  a.length === b.length &&
  a.every(({ id, learner }) => b.some((other) => other.id === id && other.learner === learner));
