import { because } from '../explain';
import { lasted, MINUTE } from '../time';
import {
  clusterOf,
  hasVote,
  isHealthy,
  isSuspect,
  mustHash,
  peersOf,
  type EtcdMember,
  type View,
} from '../view';
import type { Breaches } from './clauses';

/** How long a comparison of hashes vouches for a member. */
export const HASHES_LAST = 10 * MINUTE;

/** Is the data of those who remain as good as this member's? */
export function* dataKept(view: View, member: EtcdMember): Breaches {
  const { instance, record, impairment } = member;
  // Removing an orphan erases no disk, since we terminate nothing.
  if (!hasVote(member) || (instance ? instance.gone : member.routes.length === 0)) return;
  const peers = peersOf(view, member);

  // Even a member that is down has a disk. With `keep` that outlives the instance.
  if (view.config.identity === 'replace') {
    const present = peers.filter((each) => !each.instance?.gone);
    for (const copy of present.length > 0 ? [...present, member] : []) {
      const { is } = copy.record.data ?? {};
      if (is === 'disputed' || (is === 'diverged' && record.data?.is !== 'diverged'))
        yield ['copies', because.unhealthy(copy)];
    }
    yield* witnessed(view, member);
    // The alarm may blame the wrong one of two, and no third member can tell.
    if (impairment === 'corrupt' && peers.length < 2)
      yield ['copies', because.alarm(clusterOf(view, member))];
  }

  // The comparison must be later than the departure, unless its handover has begun, and than any CORRUPT alarm.
  const { comparison, corruptSince = 0 } = view.state.clusters[member.cluster]!;
  const since = Math.max(
    corruptSince,
    instance?.record.handover ? 0 : (instance?.record.departure?.since ?? 0),
  );
  const isVouchedFor = ({ record: { data } }: EtcdMember) =>
    data !== undefined && data.at >= since && !lasted(data.at, HASHES_LAST, view.now);
  const copies = mustHash([member, ...peers]).filter((each) => !isSuspect(each.record));
  if (view.config.compareHashes && copies.length > 1 && !copies.every(isVouchedFor))
    yield ['compared', because.unchecked(member.cluster, comparison?.problem)];
}

/** Damaged A leads while D joins, and B fails before it is compared with them. A and D agree, and only B is right. */
export function* witnessed(view: View, member: EtcdMember): Breaches {
  const isWitness = ({ record, instance }: EtcdMember) =>
    !record.unproven && !isSuspect(record) && !instance?.gone;
  if (!view.config.compareHashes || !member.instance || isHealthy(member) || !isWitness(member)) return;
  const peers = peersOf(view, member).filter(hasVote);
  const copy = peers.find(({ record }) => record.unproven);
  if (copy && peers.filter(isWitness).length < 2) yield ['copies', because.lastWitness(member, copy)];
}
