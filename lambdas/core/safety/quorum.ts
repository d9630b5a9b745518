import { because } from '../explain';
import { isHealthy, isReliable, majority, mayJoin, votersOf } from '../view';
import type { Cluster, EtcdMember, Instance, View } from '../view';
import type { Breaches } from './clauses';

/**
 * Projects a cluster without the members `lost`. One that is `removed` lowers the majority, and one that is `away`
 * does not. Of 3 voters, either needs both the others. Of 4, a removal needs 2 and an absence 3. Of 2, a removal
 * needs the other, and an absence is an outage. `going` is the instance that is to be let go, if any.
 */
export function* quorumWithout(
  view: View,
  cluster: Cluster,
  lost: EtcdMember[],
  fate: 'removed' | 'away',
  going?: Instance,
): Breaches {
  const voters = votersOf(cluster);
  const given = voters.filter((voter) => lost.includes(voter));
  const rest = voters.filter((voter) => !lost.includes(voter));
  const [first] = given;
  const castNoVote = given.every(({ silent, started }) => silent || !started);
  // A is alone. D is let go as no member, joins in the seconds that it has left, and goes off: A is 1 of 2 for good.
  const joiners = view.instances.filter(
    (each) =>
      (each === going || each.shuttingDown || each.record.join?.state === 'running') &&
      mayJoin(view, each, cluster),
  );

  if (fate === 'removed') {
    if (!first) return;
    if (rest.length === 0) return yield ['copies', because.lastMember(first)];
    // The quorum that has just served a read cannot have included a machine that is off.
    if (first.instance?.off && first.health === 'down') return;
  } else {
    if (going?.off || (castNoVote && !joiners.some((each) => each === going))) return;
    // With A proved silent and B and C unheard, the two may be a quorum that we cannot see.
    if (!cluster.quorum && voters.filter(({ silent }) => !silent).length < majority(voters.length)) return;
  }

  // Dropping a voter that casts no vote only lowers the majority, so then even one that is going off may count.
  // One that is down may be voting unseen, but its repair does not wait for a peer's hook to open.
  const counts = (voter: EtcdMember) => {
    if (first && castNoVote && fate === 'removed') return isHealthy(voter);
    if (given.every(({ health }) => health === 'down'))
      return isHealthy(voter) && !voter.instance?.shuttingDown;
    return isReliable(voter);
  };
  const left = rest.filter(counts).length;
  const size = fate === 'removed' ? rest.length : voters.length;
  if (first && left < majority(size)) {
    if (left === rest.length) yield ['outage', because.outage(first, size)];
    else yield ['majority', because.noMajority(first, left, size)];
  } else if (joiners[0] && left < majority(size + joiners.length)) {
    yield ['majority', because.mayJoin(joiners[0], cluster.name)];
  }
}
