import type { ClusterRecord } from '../stored';
import type { HexId } from '../observation';
import type { Node } from '../situation';
import { MINUTE } from '../time';
import { hostsOf, isAt } from './mapping';
import type { Contact } from './sightings';

/** Instances launched this close together are taken to have been started for the same cluster. */
const SAME_LAUNCH = 10 * MINUTE;

/** The cluster id to pin, if the answers leave no doubt about it. */
export function idToPin(contacts: Contact[], nodes: Node[]): HexId | undefined {
  const ids = new Set(contacts.map(({ probe }) => probe.status.clusterId));
  // safety: nodes that disagree pin nothing
  if (ids.size > 1) return undefined;
  // safety: two clusters that share an id pin nothing
  if (sharedIds(contacts).length > 0) return undefined;

  // A newcomer that started a cluster of its own must not be pinned while the real one is merely silent.
  const answering = new Set(contacts.flatMap(({ at }) => at ?? []));
  const eldest = Math.min(...[...answering].map((node) => node.record.launchedAt ?? Infinity));
  const listed = contacts
    .flatMap(({ probe }) => probe.members ?? [])
    .flatMap(({ peerUrls }) => hostsOf(peerUrls));
  const unheard = nodes.filter(
    (node) =>
      !node.gone &&
      node.phase !== 'parked' &&
      !answering.has(node) &&
      !isAt(node, listed) &&
      (node.record.launchedAt ?? 0) < eldest - SAME_LAUNCH,
  );
  // safety: newcomers do not outvote older nodes that have not been heard
  if (unheard.length >= answering.size) return undefined;
  return [...ids][0];
}

/** The ids with which two different clusters answer. `pinnedOnly` says how that comes about. */
export function sharedIds(contacts: Contact[]): HexId[] {
  const idOf = ({ probe }: Contact) => probe.status.clusterId;
  const disputed = contacts.filter((one) =>
    contacts.some((other) => idOf(one) === idOf(other) && contradicts(one, other)),
  );
  return [...new Set(disputed.map(idOf))];
}

/** One is the same member on another instance, or has a quorum that does not know the other. */
function contradicts(one: Contact, other: Contact): boolean {
  const { memberId } = other.probe.status;
  const { status, read, members } = one.probe;
  if (status.memberId === memberId) return Boolean(one.at && other.at) && one.at !== other.at;
  return read && members !== undefined && members.every(({ id }) => id !== memberId);
}

/**
 * The answers that come from the pinned cluster. Its id is not proof enough: etcd hashes each founder's peer
 * URLs and the cluster token into a member id, and those into the cluster's. So a node that gets the only
 * founder's address and starts afresh has the same id, as has a snapshot restored there. Both begin a new log.
 */
export function pinnedOnly(contacts: Contact[], record: ClusterRecord): Contact[] {
  const known = Object.keys(record.members);
  const isStranger = ({ probe }: Contact): boolean => {
    // safety: an answer with another cluster id never counts
    if (probe.status.clusterId !== record.id) return true;
    if (!probe.read) return false;
    // safety: a cluster whose log is shorter than ours was is another cluster
    if (probe.status.commitIndex < (record.commitIndex ?? 0)) return true;
    // safety: a cluster with none of our members is another cluster
    if (known.length > 0 && probe.members?.every(({ id }) => !known.includes(id))) return true;
    return false;
  };
  const strangers = contacts.filter(isStranger).map(({ address }) => address);
  return contacts.filter(({ address }) => !strangers.includes(address));
}
