import type { ClusterReport, Group } from '../observation';
import { majority } from '../quorum';
import { votersOf, type EtcdMember, type Node, type Situation } from '../situation';
import { complete, type Proposals } from './decision';
import { isNearCap } from './readiness';

/** The departures that need no quorum. */
export function* letGoRegardless(situation: Situation): Proposals {
  const { config, nodes } = situation;
  const keep = config.identity === 'keep';
  const isEnding = (group: Group) => group.deleting || (keep && group.desired === 0);

  for (const node of nodes.filter(({ held }) => held)) {
    const go = (code: string, why: string, result?: 'ABANDON') =>
      complete(node, config.hookName, code, `Letting ${node.id} go: ${why}.`, result);

    if (node.group && isEnding(node.group) && wholeClusterIn(situation, isEnding)) {
      yield go(
        'cluster-ending',
        `every voter is in a group that is ${node.group.deleting ? 'being deleted' : 'scaled to zero'}`,
      );
    } else if (keep && isDead(situation, node)) {
      yield go('volume-needed', 'its etcd is down, and the replacement needs its volume');
    } else if (node.group?.retains && isNearCap(situation, node)) {
      yield go(
        'abandoned',
        'AWS ends the hold within the hour, and the group retains it as it is',
        'ABANDON',
      );
    }
  }
}

function wholeClusterIn(
  { clusters, nodes, observation, memory, wanted }: Situation,
  isEnding: (group: Group) => boolean,
): boolean {
  // Its nodes may be joining just now, and would be left in a cluster without quorum.
  // safety: a cluster does not end while another group wants members
  if (wanted > 0) return false;
  return clusters.every((cluster) => {
    // Without quorum, a member that we knew as a learner may have been promoted since.
    const voters = cluster.quorum || memory.ending ? votersOf(cluster) : cluster.members;
    if (voters.length === 0) {
      const blank = cluster.foreign.length === 0 && nodes.every(({ off, answer }) => off || answer);
      // safety: a cluster that was never seen may have voters elsewhere
      if (!blank && !memory.ending) return false;
      return observation.groups.every(isEnding);
    }
    // Voters may have joined elsewhere since the list that we remember.
    // safety: a remembered member list does not end a cluster that may be alive
    if (!cluster.listed && !memory.ending && !voters.every(({ node }) => node?.off)) return false;
    const answering = voters.filter(({ routes, learner }) => routes.length > 0 && !learner).length;
    // safety: a list whose majority answers without quorum is out of date
    if (!cluster.quorum && !memory.ending && answering >= majority(voters.length)) return false;
    // safety: a cluster with a voter elsewhere is not ending
    if (!voters.every(({ node }) => (node?.group ? isEnding(node.group) : node?.gone))) return false;
    return true;
  });
}

function isDead({ nodes, clusters, config }: Situation, node: Node): boolean {
  const others = nodes.filter((other) => other !== node && !other.off);
  // Where no node answers, the fault is more likely SSM's than this node's.
  const ssmWorks = others.length === 0 || others.some(({ answer }) => answer);
  const asked = node.record.address !== undefined;
  const hung = node.listing?.healthy === false && asked && !node.answer && ssmWorks;
  if (node.members.length === 0) return node.off || hung;
  // The outage that the operator accepted has already begun.
  const refuses = ({ local }: ClusterReport) => !local.reached && local.why === 'unreachable';
  const stopped = Object.values(node.answer?.clusters ?? {}).some(refuses);
  if (config.acceptOutage && stopped && clusters.every(({ members }) => members.length === 1)) return true;

  const isDown = ({ health, routes, namedLeader }: EtcdMember) =>
    health === 'down' || (hung && routes.length === 0 && !namedLeader);
  // safety: with keep, a node goes without waiting only if all its members are down
  if (!node.members.every(isDown)) return false;
  return true;
}
