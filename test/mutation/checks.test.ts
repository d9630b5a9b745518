import { runInNewContext } from 'node:vm';
import { instrument } from './checks';

const SOURCE = `
const seen = [];
// Why it matters.
// safety: outer
if (1 < 2) {
  // safety: inner
  if (seen.length === 0) seen.push('inner');
  else seen.push('otherwise');
}
if (seen) seen.push('unlabelled');
seen.join();`;

test.each([
  ['none', 'inner,unlabelled'],
  ['inner', 'otherwise,unlabelled'],
  ['outer', 'unlabelled'],
])('with the check %s taken out, the rest runs as before', (without, seen) => {
  const { text, checks } = instrument('a.ts', SOURCE);
  expect(checks).toEqual([
    { name: 'outer', place: 'a.ts:5' },
    { name: 'inner', place: 'a.ts:7' },
  ]);
  const safetyCheck = (name: string, condition: boolean, takenOut: boolean) =>
    name === without ? takenOut : condition;
  expect(runInNewContext(text, { safetyCheck })).toBe(seen);
});

test('a label that is not on an if is an error, so that no check goes untried', () => {
  expect(() => instrument('a.ts', '// safety: astray\nconst x = 1;')).toThrow(/a\.ts.*astray/);
});
