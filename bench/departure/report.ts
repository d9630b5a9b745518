import { picture, type Column, type Panel } from '../picture';
import { table, targetTable } from '../report';
import { cell } from '../statistics';
import { FLAG_SET_NAMES, FLAG_SETS, way, WAY_NAMES } from './contenders';
import { figuresOf, MEASURES, outagesOf, type Figures, type Measure } from './figures';
import { departureTargets } from './targets';
import { select, type Departure, type Saved, type Slot } from './trace';

const COLUMNS: Measure[] = [
  ...Object.values(MEASURES),
  { title: 'Until off, s', of: (each) => each.untilOff, decimals: 0 },
];

const label = ({ flags, contender }: Slot) => `${way(contender).title}, ${flags} flags`;

/** For each set of flags, the rounds of each contender that ran. */
const grouped = <T extends Slot>(all: T[]) =>
  FLAG_SET_NAMES.map((flags) => ({
    title: FLAG_SETS[flags].title,
    contenders: WAY_NAMES.map((name) => select(all, flags, name)).filter((rounds) => rounds.length > 0),
  })).filter(({ contenders }) => contenders.length > 0);

function causes(rounds: Figures[]): string {
  const counts = new Map<string, number>();
  for (const { failures, otherFailures } of rounds) {
    for (const failure of failures) {
      const error = failure.error!.replace(/ \S+:\d+$/, '');
      const cause = otherFailures.includes(failure) ? `\`${error}\`` : 'in flight at the change of leader';
      counts.set(cause, (counts.get(cause) ?? 0) + 1);
    }
  }
  const listed = [...counts].sort((a, b) => b[1] - a[1]).map(([cause, count]) => `${count} ${cause}`);
  return `- ${label(rounds[0]!)}: ${listed.join(', ') || 'none'}.`;
}

/** Markdown, so that the docs can quote it as it is. */
export function departureReport({ departures, setbacks }: Saved): string {
  const all = departures.map(figuresOf);
  const targets = departureTargets(all);
  const row = (rounds: Figures[]) => [
    way(rounds[0]!.contender).title,
    ...COLUMNS.map(({ of, decimals }) => cell(rounds.map(of), decimals)),
    String(rounds.length),
  ];
  const headings = ['', ...COLUMNS.map(({ title }) => title), 'Rounds'];
  const notes = [
    ...all.filter(({ cutOff }) => cutOff).map((each) => ({ ...each, note: `cut off. ${each.cutOff}` })),
    ...setbacks.map((each) => ({ ...each, note: `an attempt gave no measurement. ${each.error}` })),
  ];
  return [
    ...grouped(all).map(({ title, contenders }) => `${title}:\n\n${table(headings, contenders.map(row))}`),
    'The failed requests of all rounds, by cause:',
    grouped(all)
      .flatMap(({ contenders }) => contenders.map(causes))
      .join('\n'),
    ...(targets.length > 0 ? [targetTable(targets)] : []),
    ...notes.map((each) => `${label(each)}, round ${each.round}: ${each.note}`),
  ].join('\n\n');
}

export function progressLine(departure: Departure): string {
  const figures = figuresOf(departure);
  const cells = COLUMNS.map(({ title, of, decimals }) => `${title}: ${cell([of(figures)], decimals)}`);
  return [`${label(departure)}, round ${departure.round}`, ...cells, departure.cutOff ?? '']
    .join('. ')
    .trim();
}

/** The round with the median number of failures, or the worse of the middle two. */
function typicalPanel(rounds: Departure[]): Panel {
  const ranked = rounds
    .map((trace) => ({ trace, figures: figuresOf(trace) }))
    .sort((a, b) => a.figures.failures.length - b.figures.failures.length);
  const { trace, figures } = ranked[Math.floor(ranked.length / 2)]!;
  const { controllerManager, scheduler, watch, kubeProxy } = outagesOf(trace);
  const over = (spans: typeof watch, limit: number) => spans.filter(({ from, to }) => to - from > limit);
  return {
    title: way(trace.contender).title,
    note: `${figures.failures.length} of ${figures.requests} failed`,
    trace,
    lanes: [
      { label: 'no controller manager', spans: controllerManager, seconds: figures.withoutControllerManager },
      { label: 'no scheduler', spans: scheduler, seconds: figures.withoutScheduler },
      { label: 'a watch is silent', spans: over(watch, 1000), seconds: figures.silentWatch },
      { label: 'a kube-proxy is late', spans: over(kubeProxy, 2000), seconds: figures.lateKubeProxy },
    ],
  };
}

export function departurePicture({ departures }: Saved): string {
  const columns = grouped(departures).map(({ title, contenders }): Column => ({
    title,
    panels: contenders.map(typicalPanel),
  }));
  return picture('What a Kubernetes cluster sees when its leading control-plane node leaves', columns);
}
