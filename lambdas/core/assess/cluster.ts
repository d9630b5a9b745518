import type { Config } from '../../config';
import { journal, type ClusterRecord, type MemberRecord } from '../stored';
import type { Member } from '../observation';
import { isCertain, isHealthy, type Cluster, type Context, type EtcdMember, type Node } from '../situation';
import { lasted, LONGEST_GAP_WHILE_DOWN, MINUTE, SECOND } from '../time';
import { judge } from './health';
import { hostsOf, mapMember } from './mapping';
import { idToPin, pinnedOnly, sharedIds } from './pin';
import { isContact, sightingsOf, type Contact } from './sightings';

/** Longer than the audit's period, so that a quiet cluster stays settled. */
const LONGEST_GAP_WHILE_HEALTHY = 15 * MINUTE;

/** Undefined for an optional cluster that this installation does not have. */
export function assessCluster(
  context: Context,
  layout: Config['clusters'][number],
  nodes: Node[],
): Cluster | undefined {
  const { memory, config, now } = context;
  const { name } = layout;
  const sightings = sightingsOf(name, nodes);
  if (layout.presentIf && !memory.clusters[name]) {
    const own = sightings.filter(({ through }) => !through);
    if (own.length > 0 && own.every(({ probe }) => !probe.reached && probe.why === 'absent'))
      return undefined;
  }

  const everyContact = sightings.filter(isContact);
  const record = memory.clusters[name] ?? pin(context, name, everyContact, nodes);
  const ours = record ? pinnedOnly(everyContact, record) : [];
  const readers = ours.filter(({ probe }) => probe.read);
  if (record && readers.length > 0) {
    record.commitIndex = Math.min(...readers.map(({ probe }) => probe.status.commitIndex));
  }

  const { records, ...membership } = membershipOf(ours, record);
  // A member that is stuck goes on naming a leader that the rest have long replaced.
  const witnesses = membership.quorum ? readers : ours;
  const members = Object.entries(records).map(([id, memberRecord]): EtcdMember => {
    const contacts = ours.filter(({ probe }) => probe.status.memberId === id);
    const status = contacts[0]?.probe.status;
    memberRecord.seenAt ??= now;
    const mapping = mapMember(memberRecord, contacts, nodes, context.observation.startedAt);
    restartClocks(memberRecord, mapping.node, memory.lookedAt, now);
    if (mapping.node) memberRecord.instanceId = mapping.node.id;
    if (status) memberRecord.version = status.version;

    const subject = {
      id,
      cluster: name,
      record: memberRecord,
      hosts: hostsOf(memberRecord.peerUrls),
      learner: memberRecord.learner,
      started: memberRecord.name !== '',
      namedLeader: witnesses.some(({ probe }) => probe.status.leader === id && probe.status.memberId !== id),
      node: mapping.node,
      candidates: mapping.candidates,
      status,
      routes: contacts,
    };
    const evidence = { clusterId: record?.id, quorum: membership.quorum, sightings, contacts };
    const verdict = judge(subject, evidence, config, now);
    const settled = lasted(memberRecord.healthySince, config.settleSeconds * SECOND, now);
    return Object.assign(subject, verdict, { settled });
  });
  for (const member of members) member.node?.members.push(member);

  const leaders = new Set(members.filter(isHealthy).map(({ status }) => status?.leader));
  const alarmLists = ours.flatMap(({ probe }) => (probe.read && probe.alarms ? [probe.alarms] : []));
  return {
    name,
    id: record?.id,
    ...membership,
    members,
    leader: leaders.size === 1 ? members.find(({ id }) => leaders.has(id)) : undefined,
    alarms: alarmLists.sort((a, b) => b.length - a.length)[0],
    foreign: nodes.flatMap((node) => {
      const contact = everyContact.find(({ at }) => at === node);
      return contact && !ours.includes(contact) ? [{ node, clusterId: contact.probe.status.clusterId }] : [];
    }),
    sharedIds: sharedIds(everyContact.filter((contact) => !ours.includes(contact))),
  };
}

function pin(
  { memory, now }: Context,
  name: string,
  contacts: Contact[],
  nodes: Node[],
): ClusterRecord | undefined {
  const id = idToPin(contacts, nodes);
  if (id === undefined) return undefined;
  journal(memory, {
    at: now,
    kind: 'note',
    code: 'pinned',
    message: `The id of cluster ${name} is pinned to ${id}.`,
  });
  return (memory.clusters[name] = { id, members: {} });
}

/** Only a list backed by quorum replaces the remembered one. Without one, nobody is forgotten. */
function membershipOf(contacts: Contact[], record: ClusterRecord | undefined) {
  const lists = contacts.flatMap(({ probe }) =>
    probe.members ? [{ ...probe, members: probe.members }] : [],
  );
  const backed = lists.filter(({ read }) => {
    // safety: a member list counts only beside a linearizable read
    if (!read) return false;
    return true;
  });
  const changing = new Set(backed.map(({ members }) => fingerprint(members))).size > 1;
  const quorum = backed.length > 0;
  const certain = isCertain({ quorum, changing });

  const records: Record<string, MemberRecord> = certain ? {} : { ...record?.members };
  for (const { id, name, peerUrls, learner } of (quorum ? backed : lists).flatMap(({ members }) => members)) {
    const known = record?.members[id];
    if (certain || !known) records[id] = Object.assign(known ?? {}, { name, peerUrls, learner });
  }
  // A doubtful list adds to what we know, so that a newcomer's clocks run, but takes nothing away.
  if (record) record.members = records;
  return { records, quorum, changing, listed: lists.length > 0 };
}

const fingerprint = (members: Member[]): string =>
  members
    .map(({ id, learner }) => `${id}${learner ? '?' : ''}`)
    .sort()
    .join();

/** "For so many seconds" holds only for one instance, and only while we kept looking. */
function restartClocks(
  record: MemberRecord,
  node: Node | undefined,
  lookedAt: number | undefined,
  now: number,
): void {
  const moved = node !== undefined && record.instanceId !== undefined && record.instanceId !== node.id;
  if (moved || lasted(lookedAt, LONGEST_GAP_WHILE_DOWN, now))
    record.unreachableSince = record.cutOffSince = undefined;
  if (moved || lasted(lookedAt, LONGEST_GAP_WHILE_HEALTHY, now)) record.healthySince = undefined;
}
