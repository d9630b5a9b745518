import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseFlags } from '../../bench/flags';
import { writeOutput } from '../../bench/output';
import { rollTables, targetTable } from '../../bench/report';
import { cell } from '../../bench/statistics';
import { result, sample, step, trace } from './traces';

describe('flags', () => {
  test('make every part, or one round of each with --quick', () => {
    expect(parseFlags([])).toMatchObject({ rounds: 5, paces: ['late'], footprint: true });
    expect(parseFlags([]).departures).toMatchObject({ rounds: 3, flagSets: ['default', 'recommended'] });
    expect(parseFlags(['--quick'])).toEqual(parseFlags(['--rounds', '1']));
  });

  test.each([
    ['--parts departures', 5, 0, false],
    ['--parts rolls footprint', 0, 5, true],
    ['--contenders reset roll join-first', 2, 2, true],
    ['--contenders script join-first --paces late --no-footprint', 0, 2, false],
    ['--report', 0, 0, false],
  ])('%s has %i contenders on real nodes and %i on light ones', (args, ...expected) => {
    const { departures, contenders, footprint } = parseFlags(args.split(' '));
    expect([departures.contenders.length, contenders.length, footprint]).toEqual(expected);
  });

  test.each([
    [['--rounds', '0'], 'from 1 to 100'],
    [['--quick', '--rounds', '2'], 'cannot be used with'],
    [['--contenders', 'magic'], 'power-off, clean'],
  ])('%j is refused', (args, message) => {
    const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
    try {
      expect(() => parseFlags(args)).toThrow(message);
    } finally {
      stderr.mockRestore();
    }
  });
});

test('a cell has the median, and the range where there is one', () => {
  expect([cell([3, 1, 9], 0), cell([0.11, 0.12], 1), cell([20, Infinity, Infinity], 0)]).toEqual([
    '3 (1–9)',
    '0.1',
    'never (20–never)',
  ]);
});

test('the tables have a row for each contender that ran, and a verdict for each target', () => {
  const [early, ...others] = rollTables([result('keep'), result('clean', { failed: 7 })]);
  expect(others).toEqual([]);
  expect(early.split('\n').slice(4)).toEqual([
    expect.stringMatching(/^\| No hook, clean shutdown +\| 7 /),
    expect.stringMatching(/^\| keep: etcd-handover +\| 0 /),
  ]);
  expect(targetTable([{ name: 'Quick', measured: '9 s', holds: false }])).toMatch(/Quick +\| 9 s +\| MISSED/);
});

test('the JSON has every roll, and the picture the round with the median failures', () => {
  const folder = mkdtempSync(join(tmpdir(), 'bench-'));
  const samples = [sample(11, 20), sample(12, 5, { error: 'reset' })];
  const drawn = trace({ traffic: { samples }, steps: [step(12, 'off')] });
  try {
    writeOutput(folder, {}, new Map([9, 1, 5].map((failed) => [result('clean', { failed }), drawn])));
    expect(JSON.parse(readFileSync(join(folder, 'results.json'), 'utf8')).rolls).toHaveLength(3);
    const svg = readFileSync(join(folder, 'latency.svg'), 'utf8');
    expect(svg.match(/\d+ of 4000 failed/g)).toEqual(['5 of 4000 failed']);
    expect(svg).toMatch(/<path d="M26.6 56V0" stroke="#cf222e"/);
    expect(svg).not.toMatch(/NaN|undefined/);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
