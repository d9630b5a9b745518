import type { ClusterRecord, RunRecord } from '../observer';

type Figure = (run: RunRecord, cluster: ClusterRecord) => string | number;

const leaderChanges =
  (how: 'transfer' | 'timeout'): Figure =>
  (_, cluster) =>
    cluster.leaderChanges.filter((change) => change.how === how).length;

const ROWS: Record<string, Figure> = {
  'Failed requests': ({ load }) => `${load.failed} of ${load.failed + load.acknowledged}`,
  'Longest write gap': ({ load }) => `${load.longestGapSeconds.toFixed(2)} s`,
  'Elections by timeout': leaderChanges('timeout'),
  'Leadership transfers': leaderChanges('transfer'),
  'Seconds without quorum': (_, { secondsWithoutQuorum, endsWithQuorum }) =>
    `${secondsWithoutQuorum.toFixed(1)}${endsWithQuorum ? '' : ' and counting'}`,
  'Dead members left': (_, { members }) => members.filter(({ instanceId }) => !instanceId).length,
  'Acknowledged writes lost': ({ load }) => load.lost,
};

/** The runs side by side, under their headings. */
export function table(runs: Record<string, RunRecord>): string {
  const columns = [
    ['', ...Object.keys(ROWS)],
    ...Object.entries(runs).map(([heading, run]) => [
      heading,
      ...Object.values(ROWS).map((figure) => String(figure(run, run.clusters[0]!))),
    ]),
  ].map((cells) => {
    const width = Math.max(...cells.map((cell) => cell.length));
    return cells.toSpliced(1, 0, '-'.repeat(width)).map((cell) => cell.padEnd(width));
  });
  const line = (row: number) => columns.map((cells) => cells[row]).join('   ');
  return columns[0]!.map((_, row) => line(row).trimEnd()).join('\n');
}
