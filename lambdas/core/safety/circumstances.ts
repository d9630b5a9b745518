import type { Group } from '../observation';
import {
  allCertain,
  isHeard,
  isStaying,
  majority,
  votersOf,
  type Cluster,
  type Instance,
  type View,
} from '../view';

/** The longer conditions of the exceptions. */

export function isClusterEnding(view: View, { group }: Instance): boolean {
  const { clusters, instances, observation, state, config, wanted } = view;
  // Nothing ends while any member is wanted, so a group that is not being deleted is scaled to zero.
  const isEnding = (each: Group) => each.deleting || config.identity === 'keep';
  // Another group's nodes may be joining just now, and would be left in a cluster without quorum.
  if (!group || !isEnding(group) || wanted > 0 || clusters.length === 0) return false;

  return clusters.every((cluster) => {
    // Without quorum, a member that we knew as a learner may have been promoted since.
    const voters = cluster.quorum || state.ending ? votersOf(cluster) : cluster.members;
    if (voters.length === 0) {
      const blank = cluster.foreign.length === 0 && instances.every(({ off, answer }) => off || answer);
      return (blank || state.ending) && observation.groups.every(isEnding);
    }
    // One that is missing from its group may have been detached, to be kept.
    const ending = voters.every(({ instance }) =>
      instance?.group && instance.phase !== 'missing' ? isEnding(instance.group) : instance?.gone,
    );
    return ending && (cluster.quorum || state.ending || isStillComplete(cluster));
  });
}

/** Whether a member list that no quorum backs can be trusted to have every voter in it. */
function isStillComplete({ members, listed }: Cluster): boolean {
  if (!listed) return members.every(({ instance }) => instance?.off);
  // We remember A, B and C, and A and B answer but cannot serve a read. Two of three would be a quorum,
  // so the real cluster must have voters that we have not seen.
  return (
    members.filter(({ routes, learner }) => routes.length > 0 && !learner).length < majority(members.length)
  );
}

/** Likely dead is enough here. Whether quorum could depend on it all the same is for the projection to say. */
export function isDeadWithKeep({ instances, clusters, config }: View, instance: Instance): boolean {
  const { members, answer, listing, record, off } = instance;
  const others = instances.filter((other) => other !== instance && !other.off);
  // Where no node answers, the fault is more likely the transport's than this node's.
  const wayWorks = others.length === 0 || others.some((other) => isHeard(config, other));
  const hung =
    listing?.healthy === false && record.address !== undefined && !isHeard(config, instance) && wayWorks;
  const own = Object.values(answer?.clusters ?? {});
  const idle = own.length > 0 && own.every(({ local }) => !local.reached && local.why === 'unreachable');
  if (members.length === 0) {
    const known = clusters.length > 0 && clusters.every((cluster) => cluster.members.length > 0);
    return off || (known && (hung || (idle && !clusters.some(({ quorum }) => quorum))));
  }
  // The outage that the operator accepted has already begun.
  const alone = clusters.every((cluster) => cluster.members.length === 1);
  if (config.acceptOutage && alone && (idle || members.some(({ silent }) => silent))) return true;
  return members.every(
    ({ health, routes, namedLeader }) => health === 'down' || (hung && routes.length === 0 && !namedLeader),
  );
}

export const isPooled = ({ listing }: Instance): boolean =>
  listing?.lifecycleState.startsWith('Warmed:') ?? false;

/** We have never seen a cluster, saw every instance arrive, and each that can be asked has no etcd running. */
export const isNewCluster = ({ state, instances }: View): boolean =>
  Object.keys(state.clusters).length === 0 &&
  instances.every((instance) => {
    const { phase, record, gone, machine, answer } = instance;
    if (gone || isPooled(instance)) return true;
    if (phase !== 'launching' && phase !== 'gated' && !record.founder) return false;
    if (!isStaying(instance) || machine === 'pending') return true;
    return (
      answer && Object.values(answer.clusters).every(({ local }) => !local.reached && local.why !== 'error')
    );
  });

/** Under launch-before-terminate, the old instance is terminated only once this one is in service. */
export function hasNoPlace(view: View, { group, members }: Instance): boolean {
  const { instances, clusters, config, wanted } = view;
  if (members.length > 0 || !group || clusters.length === 0) return false;
  const staying = instances.filter((other) => other.group === group && !other.leaving);
  const occupants = staying.filter(
    (other) => other.members.filter(({ learner }) => !learner).length >= clusters.length,
  );
  const surplus = occupants.length >= Math.max(1, group.desired);
  const isTaken = (cluster: Cluster) =>
    cluster.members.length > 0 && cluster.members.every(({ instance }) => instance && !instance.leaving);
  if (config.identity === 'keep' && (surplus || clusters.every(isTaken))) return true;
  // The group may be waiting for this instance before it terminates the dead one whose member blocks the join.
  const blocked = staying.some(
    (other) => other.listing?.healthy === false && other.members.some(({ health }) => health === 'down'),
  );
  return allCertain(view) && (blocked || (surplus && config.order === 'remove-first' && wanted > 1));
}
