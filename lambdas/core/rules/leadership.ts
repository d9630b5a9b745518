import type { Change } from '../command';
import type { Decision } from '../decision';
import { describeMember } from '../explain';
import { minorRank } from '../versions';
import { isReliable, newestFirst, peersOf, type EtcdMember, type View } from '../view';
import { addressOf, attempt, type Proposals } from './propose';

/** Leadership leaves a departing instance at once, if there is one that stays to take it. */
export function* moveLeadership(view: View): Proposals {
  for (const { leader } of view.clusters) {
    if (!leader?.instance?.leaving) continue;
    const staying = targetsFor(view, leader).filter(({ instance }) => !instance?.leaving);
    if (staying.length > 0 && leader.routes.length > 0) yield transfer(view, leader, staying);
  }
}

/**
 * The oldest minor comes first, as when etcd is upgraded followers first: what an old leader sends, every
 * follower can read. Then the newest instance, which is the last that a refresh will take.
 */
function targetsFor(view: View, leader: EtcdMember): EtcdMember[] {
  const leaving = ({ instance }: EtcdMember) => Number(instance?.leaving ?? false);
  const rank = ({ record }: EtcdMember) => minorRank(record.version) ?? 0;
  return peersOf(view, leader)
    .filter(isReliable)
    .sort((a, b) => leaving(a) - leaving(b) || rank(a) - rank(b) || newestFirst(a.instance, b.instance));
}

export function transfer(view: View, leader: EtcdMember, targets = targetsFor(view, leader)): Decision {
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
  return attempt(view, leader.instance, ways, (change) => {
    const target = targets.find(({ id }) => 'member' in change && id === change.member)!;
    return `Moving leadership from ${describeMember(leader)}, which is leaving, to ${describeMember(target)}.`;
  });
}
