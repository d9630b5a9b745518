import type { MemberRecord } from '../stored';
import type { Node } from '../situation';
import type { Contact } from './sightings';

export function hostsOf(peerUrls: string[]): string[] {
  return peerUrls.flatMap((url) => /^[a-z]+:\/\/(\[[^\]]+\]|[^:/]+)/i.exec(url)?.[1]?.toLowerCase() ?? []);
}

export const isIpv4 = (host: string): boolean => /^\d{1,3}(\.\d{1,3}){3}$/.test(host);

/** Whole strings are compared: 10.0.1.1 is not 10.0.1.11. */
export const isAt = (node: Node, hosts: string[]): boolean =>
  hosts.some((host) => host === node.record.address || node.record.aliases.includes(host));

export interface Mapping {
  node?: Node;
  candidates: Node[];
}

export function mapMember(
  record: MemberRecord,
  contacts: Contact[],
  nodes: Node[],
  fleetSeenAt: number,
): Mapping {
  const mapping = bestMatch(record, contacts, nodes);
  const { node } = mapping;
  // An instance that took over this one's address during the look is not in it, and its member may be.
  const isNew = (record.seenAt ?? 0) > fleetSeenAt && contacts.every(({ through }) => through);
  // safety: a new member is not laid at a dead instance's door before the groups have been read again
  if (node?.doomed && isNew) return { candidates: [node] };
  return mapping;
}

/** Whose member is this? Where it answers comes first, then what we knew, then its peer address. */
function bestMatch(record: MemberRecord, contacts: Contact[], nodes: Node[]): Mapping {
  const answersAt = [...new Set(contacts.flatMap(({ at }) => at ?? []))];
  // safety: a member that answers on two instances maps to neither
  if (answersAt.length > 1) return { candidates: answersAt };
  if (answersAt[0]) return { node: answersAt[0], candidates: [] };

  // A machine that has stopped cannot be the one that answers.
  const possible =
    contacts.length === 0 ? nodes : nodes.filter((node) => !node.off || node.state === 'shutting-down');
  const remembered = possible.find(({ id }) => id === record.instanceId);
  if (remembered) return { node: remembered, candidates: [] };

  const hosts = hostsOf(record.peerUrls);
  // A member that appeared after an instance's end belongs to whoever has its address now.
  const matches = possible.filter(
    (node) => (record.seenAt ?? 0) <= (node.record.outlivedAt ?? Infinity) && isAt(node, hosts),
  );
  // An instance that EC2 cannot describe yet may have been given a dead one's address.
  const unplaced = matches[0]?.doomed ? nodes.filter((node) => !node.gone && !node.record.address) : [];
  const candidates = [...matches, ...unplaced];
  // safety: an address that two instances may have held maps to neither
  if (candidates.length > 1) return { candidates };
  return { node: candidates[0], candidates: [] };
}
