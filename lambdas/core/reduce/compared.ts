import { describeMember } from '../explain';
import type { Hash, HexId, NoHash } from '../observation';
import { journal, type MemberState, type State } from '../state';
import * as is from '../view';
import type { Cluster, EtcdMember } from '../view';

export type Hashes = Record<HexId, Hash | NoHash>;

/** Takes in a comparison of hashes. One that lacks a member can still accuse, but it clears nobody. */
export function compared(
  state: State,
  cluster: Cluster,
  hashes: Hashes,
  now: number,
  instanceId?: string,
): void {
  const record = state.clusters[cluster.name]!;
  const voters = is.votersOf(cluster);
  const hashed = voters.flatMap((member) => {
    const hash = hashes[member.id];
    return hash && 'hash' in hash && hash.memberId === member.id ? { ...member, ...hash } : [];
  });
  const needed = is.mustHash(voters);
  const worth = (some: EtcdMember[]) => needed.filter(({ id }) => some.some((each) => each.id === id)).length;
  // A compaction between two calls changes what is hashed.
  const [alike = []] = hashed
    .map((one) =>
      hashed.filter(({ revision, compacted }) => revision === one.revision && compacted === one.compacted),
    )
    .sort((a, b) => worth(b) - worth(a));
  const took = ({ id }: Pick<EtcdMember, 'id'>) => alike.some((each) => each.id === id);
  const missing = needed.find((member) => !took(member));
  const problem = missing && whyMissing(missing, hashes[missing.id]);

  const found = is.judgeData(voters, alike, (a, b) => a.hash !== b.hash || is.revisionsDiffer(a, b));
  const trusted = is.trustedOf(voters);
  // A dispute does not end because one side of it is away.
  const conclusive =
    trusted.filter(took).length >= is.majority(trusted.length) &&
    voters.every((each) => each.record.data?.is !== 'disputed' || each.instance?.gone || took(each));
  // While A is down, damaged B and its copy D agree. That must not make them a majority when A is back.
  const unanimous = trusted.every((each) => each.record.unproven ?? took(each));
  for (const member of alike) {
    const own = record.members[member.id]!;
    const finding = found.get(member);
    if (finding) setData(state, member, own, is.flagged(own, finding, now), now);
    else if (!problem && (conclusive || !is.isSuspect(own))) {
      own.data = { is: 'same', at: now };
      if (unanimous) own.unproven = undefined;
    }
  }

  record.comparison = {
    at: now,
    ...(problem && { problem, failures: (record.comparison?.failures ?? 0) + 1 }),
  };
  const outcome = found.size > 0 ? 'differ' : 'are the same';
  const message = problem
    ? `failed: ${problem}`
    : `done: the hashes of ${alike.length} member(s) of ${cluster.name} ${outcome} at revision ${alike[0]?.revision}`;
  journal(state, { at: now, kind: 'result', code: 'compare', message, instanceId });
}

function whyMissing(member: EtcdMember, hash: Hashes[HexId] | undefined): string {
  if (!hash) return `there was no time left to hash ${describeMember(member)}`;
  const detail =
    'detail' in hash
      ? hash.detail.slice(0, 200)
      : `its hash is of revision ${hash.revision}, compacted at ${hash.compacted}, unlike the others'`;
  return `${describeMember(member)}: ${detail}`;
}

/** Journals a finding about a member's data when it is first made. */
export function setData(
  state: State,
  member: EtcdMember,
  own: MemberState,
  data: MemberState['data'],
  now: number,
): void {
  if (data && data.is !== 'same' && data.is !== own.data?.is) {
    const other =
      data.is === 'diverged' ? "the majority's" : "another member's, with no majority to say which is right";
    const message = `The data of ${describeMember(member)} differs from ${other}.`;
    journal(state, { at: now, kind: 'note', code: data.is, message, instanceId: member.instance?.id });
  }
  own.data = data;
}
