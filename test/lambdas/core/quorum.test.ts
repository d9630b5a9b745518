import fc from 'fast-check';
import {
  failureTolerance,
  majority,
  quorumAfterRemoval,
  quorumWhileAway,
} from '../../../lambdas/core/quorum';

const count = (voters: boolean[]) => voters.filter(Boolean).length;

/** What a quorum is for: no set of voters without any of these could be as large. */
const outvotes = (voters: boolean[]) => count(voters) > count(voters.map((healthy) => !healthy));

/** Fails one healthy voter after another, for as long as the rest outvote the failed. */
function failuresSurvived(voters: boolean[]): number {
  const next = voters.indexOf(true);
  return outvotes(voters) ? 1 + failuresSurvived(voters.with(next, false)) : -1;
}

const clusters = fc.array(fc.boolean(), { minLength: 1, maxLength: 9 });
const holds = (property: (voters: boolean[]) => void) => () =>
  fc.assert(fc.property(clusters, property), { numRuns: 2000 });

test(
  'a majority is exactly a set that outvotes the rest',
  holds((voters) => {
    expect(count(voters) >= majority(voters.length)).toBe(outvotes(voters));
  }),
);

test(
  'the failure tolerance is what failing voters one by one finds',
  holds((voters) => {
    expect(Math.max(-1, failureTolerance(voters.length, count(voters)))).toBe(failuresSurvived(voters));
  }),
);

test(
  'a removal keeps quorum exactly when the shorter list has one',
  holds((voters) => {
    const others = voters.slice(1);
    expect(quorumAfterRemoval(voters.length, count(others))).toBe(outvotes(others));
  }),
);

test(
  'an absence keeps quorum exactly when the same list has one without that vote',
  holds((voters) => {
    expect(quorumWhileAway(voters.length, count(voters.slice(1)))).toBe(outvotes(voters.with(0, false)));
  }),
);
