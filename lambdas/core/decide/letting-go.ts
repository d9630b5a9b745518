import { isAt, isIpv4 } from '../assess/mapping';
import type { Change } from '../change';
import {
  describeMember,
  isHealthy,
  isStaying,
  type EtcdMember,
  type Node,
  type Situation,
} from '../situation';
import { duration, PATIENCE } from '../time';
import {
  addressOf,
  attempt,
  complete,
  note,
  timesTried,
  wait,
  type Decision,
  type Proposals,
} from './decision';
import { atFullStrength, fullStrengthObjection, noneLaunches } from './strength';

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
    const tidying = (node.record.tidy ?? []).flatMap((step) => tidy(situation, node, step, heldAnyway) ?? []);
    if (ending && (heldAnyway || tidying.length === 0)) yield ending;
    yield* tidying;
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
    return note(
      { note: 'skip', step },
      node,
      `Skipping ${step} for ${node.id}: ${tried > 0 ? 'it failed twice' : absent}.`,
    );
  }
  const what =
    step === 'retire' ? `Keeping the removed etcd on ${node.id} down.` : `Deleting the Node of ${node.id}.`;
  return attempt(situation, node, ways, () => what);
}

const retirement = (node: Node): Change[] => (node.answer ? [{ verb: 'retire', on: addressOf(node) }] : []);

function nodeDeletion({ nodes }: Situation, node: Node): Change[] {
  // Once an instance is gone its address may be a new node's, and on k3s deleting a Node removes its member.
  const subject = { instanceId: node.id, address: node.gone ? undefined : node.record.address };
  return nodes
    .filter((host) => isStaying(host) && host.answer?.api === 'ready' && host.members.some(isHealthy))
    .map((host) => ({ verb: 'delete-node', on: addressOf(host), subject }));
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
