import { launchHookName } from '../../config';
import { isFullVoter, isServing, isStaying, type Node, type Situation } from '../situation';
import { newcomerObjection } from './compatibility';
import { complete, wait, type Decision, type Proposals } from './decision';

const pass = ({ config }: Situation, node: Node, code: string, why: string): Decision =>
  complete(node, launchHookName(config), code, `Letting ${node.id} into service: ${why}.`);

const isPooled = ({ listing }: Node): boolean => listing?.lifecycleState.startsWith('Warmed:') ?? false;

/** The launches that the gate lets through without a quorum. */
export function* passRegardless(situation: Situation): Proposals {
  for (const node of situation.nodes.filter(({ gated }) => gated)) {
    if (isPooled(node)) {
      yield pass(situation, node, 'warm-pool', 'it is only filling the warm pool');
    } else if (isNewCluster(situation)) {
      yield pass(situation, node, 'founder', 'there is no cluster yet to wait for');
    } else if (
      situation.config.identity === 'keep' &&
      (isSurplus(situation, node) || everyVolumeIsTaken(situation, node))
    ) {
      yield pass(situation, node, 'no-place', 'it cannot take over a volume until an old instance has gone');
    }
  }
}

export function* gateLaunches(situation: Situation): Proposals {
  const { config, clusters, nodes } = situation;
  const needsAPlace = config.order === 'remove-first' && situation.wanted > 1;

  for (const node of nodes.filter(({ gated, leaving }) => gated && !leaving)) {
    if ((needsAPlace && isSurplus(situation, node)) || isBlockedByTheDead(situation, node)) {
      yield pass(situation, node, 'no-place', 'it cannot join until an old member has gone');
      continue;
    }
    const objection = gateObjection(situation, node);
    // safety: the gate holds a newcomer until it votes and serves
    if (objection)
      yield clusters.flatMap((cluster) => newcomerObjection(situation, cluster, node) ?? [])[0] ?? objection;
    else yield pass(situation, node, 'joined', 'it is a healthy voter, and serving');
  }
}

function gateObjection(situation: Situation, node: Node): Decision | undefined {
  if (!isFullVoter(situation, node) || !node.members.every(({ settled }) => settled)) {
    return wait(
      'launch-gated',
      node,
      `${node.id} is not yet a settled, healthy voter in every etcd cluster.`,
    );
  }
  const serving = situation.config.apiServer.kind === 'none' || isServing(node);
  return serving ? undefined : wait('launch-gated', node, `The API server on ${node.id} is not ready.`);
}

/** Under launch-before-terminate, the old instance is terminated only once this one is in service. */
function isSurplus({ nodes, clusters }: Situation, { group, members }: Node): boolean {
  const occupants = nodes.filter(
    (other) =>
      other.group === group &&
      !other.leaving &&
      other.members.filter(({ learner }) => !learner).length >= clusters.length,
  );
  return members.length === 0 && group !== undefined && occupants.length >= Math.max(1, group.desired);
}

/** The group may be waiting for this instance before it terminates the dead one whose member blocks the join. */
const isBlockedByTheDead = ({ nodes }: Situation, { group, members }: Node): boolean =>
  members.length === 0 &&
  nodes.some(
    (other) =>
      other.group === group &&
      !other.leaving &&
      other.listing?.healthy === false &&
      other.members.some(({ health }) => health === 'down'),
  );

const everyVolumeIsTaken = ({ clusters }: Situation, newcomer: Node): boolean =>
  newcomer.members.length === 0 &&
  clusters.every(({ members }) => members.length > 0 && members.every(({ node }) => node && !node.leaving));

function isNewCluster({ memory, nodes }: Situation): boolean {
  // safety: a cluster that we have once seen is never new again
  if (Object.keys(memory.clusters).length > 0) return false;
  return nodes.every((node) => {
    if (node.record.cleared || isPooled(node)) return true;
    const young = node.phase === 'launching' || node.phase === 'gated' || node.record.founder;
    // safety: an instance that the gate did not see arrive may hold a cluster
    if (!young && !node.gone) return false;
    if (!isStaying(node) || node.state === 'pending') return true;
    // safety: a node that cannot be asked may be running etcd
    if (!node.answer) return false;
    return Object.values(node.answer?.clusters ?? {}).every(
      ({ local }) => !local.reached && local.why !== 'error',
    );
  });
}
