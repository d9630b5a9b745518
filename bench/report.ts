import { contender, CONTENDER_NAMES, PACE_NAMES, PACES } from './roll/contenders';
import { select, type RollResult } from './roll/results';
import { cell } from './statistics';
import type { Target } from './target';

/** The printed results. They are Markdown, so that the docs can quote them as they are. */

const COLUMNS: [heading: string, figure: (roll: RollResult) => number, decimals: number][] = [
  ['Failed requests', (roll) => roll.failed, 0],
  ['Write gap, s', (roll) => roll.longestWriteGapSeconds, 2],
  ['p99, ms', (roll) => roll.p99Milliseconds, 0],
  ['Watch delay, s', (roll) => roll.longestWatchDelaySeconds, 1],
  ['Leader changes', (roll) => roll.leaderChanges, 0],
  ['No quorum, s', (roll) => roll.secondsWithoutQuorum, 1],
  ['Leases lost', (roll) => roll.leasesLost, 0],
  ['Writes lost', (roll) => roll.writesLost, 0],
  ['Dead members', (roll) => roll.deadMembers, 0],
  ['Roll, s', (roll) => roll.rollSeconds ?? Infinity, 0],
];

export function table(headings: string[], rows: string[][]): string {
  const widths = headings.map((heading, i) => Math.max(heading.length, ...rows.map((row) => row[i]!.length)));
  return [headings, widths.map((width) => '-'.repeat(width)), ...rows]
    .map((row) => `| ${row.map((text, i) => text.padEnd(widths[i]!)).join(' | ')} |`)
    .join('\n');
}

export function rollTables(results: RollResult[]): string[] {
  return PACE_NAMES.flatMap((pace) => {
    const rows = CONTENDER_NAMES.flatMap((name) => {
      const rolls = select(results, name, pace);
      const cells = () => COLUMNS.map(([, figure, decimals]) => cell(rolls.map(figure), decimals));
      return rolls.length > 0 ? [[contender(name).title, ...cells()]] : [];
    });
    const headings = ['', ...COLUMNS.map(([heading]) => heading)];
    return rows.length > 0 ? [`${PACES[pace].title}:\n\n${table(headings, rows)}`] : [];
  });
}

export const targetTable = (targets: Target[]): string =>
  table(
    ['Target', 'Measured', 'Verdict'],
    targets.map(({ name, measured, holds }) => [name, measured, holds ? 'holds' : 'MISSED']),
  );

export const progressLine = (roll: RollResult): string =>
  `round ${roll.round}, ${roll.pace} join, ${contender(roll.contender).title}: ` +
  `${roll.failed} of ${roll.requests} failed, ` +
  (roll.rollSeconds === null ? 'never whole again' : `whole after ${roll.rollSeconds.toFixed(0)} s`);
