import type { Change } from '../command';
import {
  describeMember,
  isReliable,
  newestFirst,
  peersOf,
  type EtcdMember,
  type Situation,
} from '../situation';
import { minorRank } from '../versions';
import { addressOf, attempt, type Decision, type Proposals } from './decision';

/** Step 1: leadership leaves a departing node at once, if there is a node that stays to take it. */
export function* moveLeadership(situation: Situation): Proposals {
  for (const { leader } of situation.clusters) {
    if (!leader?.node?.leaving) continue;
    const staying = targetsFor(situation, leader).filter(({ node }) => !node?.leaving);
    if (staying.length > 0 && leader.routes.length > 0) yield transfer(situation, leader, staying);
  }
}

/** For a leader whose turn has come although every other voter is leaving too. */
export const moveLeadershipAnywhere = (situation: Situation, leader: EtcdMember): Decision =>
  transfer(situation, leader, targetsFor(situation, leader));

/**
 * The oldest minor comes first, as when etcd is upgraded followers first: what an old leader sends, every
 * follower can read. Then the newest instance, which is the last that a refresh will take.
 */
function targetsFor(situation: Situation, leader: EtcdMember): EtcdMember[] {
  const rank = (member: EtcdMember) => minorRank(member.record.version) ?? 0;
  return peersOf(situation, leader)
    .filter((voter) => {
      // A transfer to a voter that cannot take it stops all writes for an election timeout.
      // safety: leadership goes only to a healthy voter that is not about to vanish
      if (!isReliable(voter)) return false;
      return true;
    })
    .sort(
      (a, b) =>
        Number(a.node?.leaving ?? false) - Number(b.node?.leaving ?? false) ||
        rank(a) - rank(b) ||
        newestFirst(a.node, b.node),
    );
}

function transfer(situation: Situation, leader: EtcdMember, targets: EtcdMember[]): Decision {
  // Only the leader takes this call: a follower does not forward it.
  const ways = leader.routes.flatMap(({ on, through }) =>
    targets.map(({ id, cluster }): Change => ({
      verb: 'move-leader',
      on: addressOf(on),
      through,
      cluster,
      member: id,
    })),
  );
  return attempt(situation, leader.node, ways, (change) => {
    const target = targets.find(({ id }) => 'member' in change && id === change.member)!;
    return `Moving leadership from ${describeMember(leader)}, which is leaving, to ${describeMember(target)}.`;
  });
}
