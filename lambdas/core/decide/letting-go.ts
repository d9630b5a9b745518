import { isAt, isIpv4 } from '../assess/mapping';
import type { Change } from '../command';
import {
  describeMember,
  isHealthy,
  isStaying,
  type EtcdMember,
  type Node,
  type Situation,
} from '../situation';
import { duration, lasted, MINUTE, PATIENCE } from '../time';
import {
  addressOf,
  attempt,
  changeKey,
  complete,
  note,
  timesTried,
  wait,
  type Decision,
  type Proposals,
} from './decision';
import { atFullStrength, fullStrengthObjection, noneLaunches } from './strength';

/** A dead machine's Node stays Ready for 50 s, and for longer if the controller manager died with it. */
const NODE_FALLS_SILENT = 2 * MINUTE;

/** The end of step 4, and step 5, for leavers to which no member maps. */
export function* letMemberlessGo(situation: Situation): Proposals {
  for (const node of situation.nodes) {
    if (!node.leaving || node.members.length > 0) continue;
    const doubt = membershipDoubt(situation, node);
    // safety: a leaver is no member only if every member is known to be elsewhere
    if (doubt) {
      if (node.held || node.gone) yield doubt;
      continue;
    }
    const ending = node.held ? finish(situation, node) : undefined;
    const heldAnyway = ending?.action.kind === 'wait';
    const pause = awaitSilentNode(situation, node);
    const steps = (node.record.tidy ?? []).filter((step) => !pause || step !== 'delete-node');
    const tidying = steps.flatMap((step) => tidy(situation, node, step, heldAnyway) ?? []);
    if (ending && (heldAnyway || tidying.length === 0)) yield ending;
    yield* tidying;
    if (pause) yield pause;
  }
}

/** Why a node to which no member maps might have one all the same. */
export function membershipDoubt(situation: Situation, node: Node): Decision | undefined {
  const member = situation.clusters
    .flatMap(({ members }) => members)
    .find((each) => mayLiveOn(situation, each, node));
  if (!member) return undefined;
  const owners = member.candidates.length > 0 ? member.candidates : [node];
  const message = `${describeMember(member)} may belong to ${owners.map(({ id }) => id).join(' or ')}, and nothing says for sure.`;
  return wait('unmapped-member', node, message);
}

function mayLiveOn({ config }: Situation, member: EtcdMember, node: Node): boolean {
  if (member.candidates.length > 0) return member.candidates.includes(node);
  const probe = node.answer?.clusters[member.cluster]?.local;
  const runsSomethingElse = probe !== undefined && (probe.reached || probe.why === 'unreachable');
  // With `keep` a member whose instance is gone may have come back here, unseen.
  if (config.identity === 'keep')
    return (!member.node || member.node.gone) && !runsSomethingElse && !node.off;
  if (member.node || node.record.cleared) return false;
  const { address } = node.record;
  if (member.routes.length > 0 && (address !== undefined || node.gone)) return false;
  // A host name that we cannot resolve could be anybody's, and so could any address until we know the node's.
  const addressed = member.hosts.every(isIpv4) && (address !== undefined || node.gone);
  return !addressed || isAt(node, member.hosts);
}

/** Neither step may hold up the hook for long: terminating the node keeps its etcd down too. */
function tidy(
  situation: Situation,
  node: Node,
  step: 'retire' | 'delete-node',
  heldAnyway: boolean,
): Decision | undefined {
  const ways = step === 'retire' ? retirement(node) : nodeDeletion(situation, node);
  const tried = ways.reduce((sum, way) => sum + timesTried(situation, way), 0);
  // Until it is retired, a k3s server restarts and joins again.
  const persists = step === 'retire' && heldAnyway && !node.off;
  if (persists && ways.length === 0) return undefined;
  if (!persists && (ways.length === 0 || tried >= 2)) {
    const absent = step === 'retire' ? 'it does not answer' : 'no API server is ready';
    const left = step === 'delete-node' ? ' If it has a Node, delete that by hand.' : '';
    return note(
      { note: 'skip', step },
      node,
      `Skipping ${step} for ${node.id}: ${tried > 0 ? 'it failed twice' : absent}.${left}`,
    );
  }
  const what =
    step === 'retire' ? `Keeping the removed etcd on ${node.id} down.` : `Deleting the Node of ${node.id}.`;
  return attempt(situation, node, ways, () => what);
}

const retirement = (node: Node): Change[] => (node.answer ? [{ verb: 'retire', on: addressOf(node) }] : []);

function nodeDeletion(situation: Situation, node: Node): Change[] {
  const subject = node.gone
    ? { instanceId: node.id, formerAddress: vacatedAddress(situation, node) }
    : { instanceId: node.id, address: node.record.address };
  return situation.nodes
    .filter((host) => isStaying(host) && host.answer?.api === 'ready' && host.members.some(isHealthy))
    .map((host) => ({ verb: 'delete-node', on: addressOf(host), subject }));
}

/** Once an instance is gone its address may be a new node's, and on k3s deleting a Node removes its member. */
function vacatedAddress({ nodes, clusters }: Situation, { record: { address } }: Node): string | undefined {
  const inUse = [
    ...nodes.filter(({ gone }) => !gone).map(({ record }) => record.address),
    ...clusters.flatMap(({ members }) => members).flatMap(({ hosts }) => hosts),
  ];
  // safety: an address that is in use again names no Node
  if (inUse.includes(address)) return undefined;
  return address;
}

/** A Node is found by its former address only once it is silent, so the second try waits for that. No hook does. */
function awaitSilentNode(situation: Situation, node: Node): Decision | undefined {
  if (!node.gone || !node.record.tidy?.includes('delete-node')) return undefined;
  const tries = nodeDeletion(situation, node).flatMap((way) => situation.memory.tries[changeKey(way)] ?? []);
  const [first] = tries;
  if (tries.length !== 1 || first?.count !== 1 || lasted(first.at, NODE_FALLS_SILENT, situation.now))
    return undefined;
  return wait('change-failed', node, `delete-node for ${node.id} is to be tried again: ${first.detail}`);
}

function finish(situation: Situation, node: Node): Decision {
  const { config, clusters, memory } = situation;
  const go = (code: string, why: string) =>
    complete(node, config.hookName, code, `Letting ${node.id} go: ${why}.`);
  if (!node.record.voted || config.identity === 'keep') return go('not-a-member', 'it is no member');

  // Such a hook protects nothing, and it may be what delays the launch.
  if (node.gone && memory.shortSince !== undefined)
    return go('no-launch', 'it is terminated, and its member is gone');
  const [short] = clusters.flatMap((cluster) => fullStrengthObjection(situation, cluster, node) ?? []);
  if (short && noneLaunches(situation)) {
    return go('no-launch', `its member is gone, and no replacement has launched in ${duration(PATIENCE)}`);
  }
  // safety: the hook ends only once the replacement votes
  if (short) return short;
  return go('handed-over', `its member is gone, and ${atFullStrength(situation)}`);
}
