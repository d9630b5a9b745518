import type { NodeAddress } from '../observation';
import { isStaying, type EtcdMember, type Node, type Situation } from '../situation';
import { lasted, MINUTE } from '../time';
import { hostsOf, isIpv4 } from './mapping';

/** How long a new instance is watched for its member to appear. After that the audit finds it. */
const WATCH_NEWCOMER = 15 * MINUTE;

/** Whether the nodes need asking at all. It goes by AWS and the memory alone, so an idle run sends no command. */
export function needsLook(situation: Situation): boolean {
  const { memory, requests, nodes } = situation;
  return (
    Boolean(memory.pending ?? memory.wait) ||
    requests.length > 0 ||
    nodes.some((node) => isAstir(situation, node))
  );
}

function isAstir({ memory, config, now }: Situation, node: Node): boolean {
  const { record } = node;
  if (node.held || node.gated || node.preparing || record.handover || record.tidy?.length) return true;
  if (node.gone) return !record.cleared;
  if (node.leaving) {
    const members = Object.values(memory.clusters).flatMap((cluster) => Object.values(cluster.members));
    return node.phase !== 'parked' || members.some(({ instanceId }) => instanceId === node.id);
  }
  if (!isStaying(node) || record.join?.state === 'abandoned') return false;
  if (record.join) return true;
  return (
    !record.voted && (config.joinCommand !== undefined || !lasted(record.firstSeenAt, WATCH_NEWCOMER, now))
  );
}

/** An instance that EC2 cannot describe just now is asked all the same, at the address that we remember. */
export const nodesToAsk = (situation: Situation): NodeAddress[] =>
  situation.nodes.flatMap((node) => {
    const { id, state, off, record, listing } = node;
    if (off || state === 'pending' || !record.address || !listing) return [];
    return {
      instanceId: id,
      address: record.address,
      ...(isVanishing(situation, node) && { shuttingDown: true }),
    };
  });

/** It has been let go, or the last step before that is under way. */
function isVanishing({ memory }: Situation, { id, phase, record }: Node): boolean {
  const change = memory.pending?.change;
  const retiring = change?.verb === 'retire' && change.on.instanceId === id;
  return (
    phase === 'released' || (phase === 'waiting' && (retiring || record.departure?.releasedAt !== undefined))
  );
}

/** Whether the nodes should probe one another too, as when some member's own node is no way to reach it. */
export function needsPeers({ clusters, memory, nodes, config }: Situation): boolean {
  // Such a leaver sends its own removal, through a peer that it has been seen to reach.
  const sharesProcess = config.apiServer.kind === 'with-etcd';
  if (sharesProcess && nodes.some(({ held, members }) => held && members.length > 0)) return true;
  const unheard = ({ routes, started, node }: EtcdMember) =>
    started && !node?.off && routes.every(({ through }) => through);
  // A node can report and yet take no orders, as when its disk is full.
  const transferFailed = Object.entries(memory.tries).some(
    ([key, { count, detail }]) => key.startsWith('move-leader') && (count > 1 || !detail.startsWith('done')),
  );
  return clusters.some(
    ({ quorum, members, leader }) =>
      !quorum || members.some(unheard) || (transferFailed && leader?.node?.leaving),
  );
}

/** The nodes' addresses, and those of the members that live on no instance known to be theirs. */
export function peerAddresses(situation: Situation): string[] {
  const { memory } = situation;
  const elsewhere = Object.values(memory.clusters)
    .flatMap((cluster) => Object.values(cluster.members))
    .flatMap(({ peerUrls }) => hostsOf(peerUrls))
    .filter(isIpv4);
  return [...new Set([...nodesToAsk(situation).map(({ address }) => address), ...elsewhere])];
}
