import { because } from '../explain';
import { isHealthy, homesOf, isReliable, majority, mayJoin, mayLiveOn, votersOf } from '../view';
import type { Cluster, EtcdMember, Instance, View } from '../view';
import type { Breaches } from './clauses';

/**
 * Projects a cluster without the members `lost`. One that is removed lowers the majority. One that is `away`, on an
 * instance that is let go, does not. So of 3 voters, either needs both the others. Of 4, a removal needs 2 and an
 * absence 3. Of 2, a removal needs the other, and an absence is an outage.
 */
export function* quorumWithout(view: View, cluster: Cluster, lost: EtcdMember[], away?: Instance): Breaches {
  const voters = votersOf(cluster);
  const given = voters.filter((voter) => lost.includes(voter));
  const rest = voters.filter((voter) => !lost.includes(voter));
  const [first] = given;
  // A is alone. D is let go as no member, joins in the seconds that it has left, and goes off: A is 1 of 2 for good.
  const joiners = view.instances.filter(
    (each) =>
      (each === away || each.shuttingDown || each.record.join?.state === 'running') &&
      mayJoin(view, each, cluster),
  );
  if (away?.off || (!first && !joiners.some((each) => each === away))) return;
  if (first && rest.length === 0 && view.config.identity === 'replace')
    return yield ['copies', because.lastMember(first)];

  if (cluster.quorum) {
    // The quorum that has just served a read cannot have included a machine that had stopped.
    if (!away && first!.silent && first!.instance?.stopped) return;
  } else if (away) {
    // We see no quorum, but with A proved silent and B and C unheard, those two may be one.
    // Nor does a stopped instance prove anything of a member that may have come back on another.
    const moved = view.instances.flatMap((each) => mayLiveOn(view, each));
    const mayVote = (voter: EtcdMember) => !voter.silent || moved.includes(voter);
    if (!given.some(mayVote) || voters.filter(mayVote).length < majority(voters.length)) return;
  }

  // A member that is down may be voting unseen, so the rest must do without it. But its repair
  // does not wait for a peer that is only on its way to our hook, or whose data alone is in doubt.
  const isRepair = given.every(({ health, started }) => health === 'down' || !started);
  const left = rest.filter((voter) =>
    isRepair
      ? votesSteadily(voter) && !homesOf(voter).some(({ shuttingDown }) => shuttingDown)
      : isReliable(voter) || outlasts(voter, first),
  ).length;
  const size = away ? voters.length : rest.length;
  if (first && left < majority(size)) {
    if (left === rest.length) yield ['outage', because.outage(first, size)];
    else yield ['majority', because.noMajority(first, left, size)];
  } else if (left < majority(size + joiners.length)) {
    yield ['majority', because.mayJoin(joiners[0]!, cluster.name)];
  }
}

const votesSteadily = ({ serves, impairment }: EtcdMember): boolean =>
  serves && impairment !== 'flapping' && impairment !== 'crash-looping';

/** No good copy goes while a damaged member stays. So that one could never go, if it could not count on these. */
function outlasts(voter: EtcdMember, leaver: EtcdMember | undefined): boolean {
  const { instance } = voter;
  const damaged = leaver?.impairment === 'diverged' || leaver?.impairment === 'corrupt';
  if (!damaged || !instance || !voter.serves) return false;
  if (isHealthy(voter)) return instance.phase === 'retained' && !instance.shuttingDown;
  return voter.impairment === leaver.impairment && instance.held && !instance.mayTerminate;
}
