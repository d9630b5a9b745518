import { cell, median, sum } from '../statistics';
import type { Target } from '../target';
import { FLAG_SET_NAMES, PRODUCT, way, WAY_NAMES, type FlagSetName } from './contenders';
import { MEASURES, type Figures, type Measure } from './figures';
import { select } from './trace';

/** Better beyond the noise: its worst round beats our best, as the tables show them. */
function wins(baseline: Figures[], ours: Figures[], { title, of, decimals }: Measure): string[] {
  const shown = (rounds: Figures[]) => rounds.map((each) => Number(of(each).toFixed(decimals)));
  if (Math.max(...shown(baseline)) >= Math.min(...shown(ours))) return [];
  const [theirs, own] = [baseline, ours].map((rounds) => cell(rounds.map(of), decimals));
  return [`${way(baseline[0]!.contender).title} (${title}: ${theirs} against ${own})`];
}

function targetsWith(flags: FlagSetName, all: Figures[]): Target[] {
  const ours = select(all, flags, PRODUCT);
  if (ours.length === 0) return [];
  const powerOff = select(all, flags, 'power-off');
  const baselines = WAY_NAMES.filter((name) => name !== PRODUCT)
    .map((name) => select(all, flags, name))
    .filter((rounds) => rounds.length > 0);

  const aThird = (what: string, { of }: Measure): Target => {
    const [own, theirs] = [median(ours.map(of)), median(powerOff.map(of))];
    return {
      name: `Without a ${what} at most a third as long as after a power-off`,
      measured: `${own.toFixed(1)} s against ${theirs.toFixed(1)} s`,
      holds: own <= theirs / 3,
    };
  };
  const never = (name: string, { of }: Measure, limit: number): Target => {
    const worst = Math.max(...ours.map(of));
    return { name, measured: `at most ${worst.toFixed(2)} s`, holds: worst <= limit };
  };
  const count = (list: 'failures' | 'otherFailures') => sum(ours.map((each) => each[list].length));
  const onlyAtTransfer: Target = {
    name: "No request fails but at etcd's leadership transfer",
    measured: `${count('otherFailures')} of ${count('failures')} failures were elsewhere`,
    holds: count('otherFailures') === 0,
  };
  const better = baselines.flatMap((rounds) =>
    Object.values(MEASURES).flatMap((each) => wins(rounds, ours, each)),
  );
  const unbeaten: Target = {
    name: 'No baseline is better beyond the noise',
    measured: better.join('; ') || 'none is',
    holds: better.length === 0,
  };

  return [
    ...(powerOff.length > 0
      ? [aThird('controller manager', MEASURES.controllerManager), aThird('scheduler', MEASURES.scheduler)]
      : []),
    never('No watch open and silent for over 1 s', MEASURES.watch, 1),
    never('No kube-proxy more than 2 s late', MEASURES.kubeProxy, 2),
    ...(flags === 'recommended' ? [onlyAtTransfer] : []),
    ...(baselines.length > 0 ? [unbeaten] : []),
  ].map((target) => ({
    ...target,
    name: `${target.name} (${flags} flags)`,
    // A departure that never ended may show fine figures.
    holds: target.holds && ours.every(({ cutOff }) => !cutOff),
  }));
}

export const departureTargets = (all: Figures[]): Target[] =>
  FLAG_SET_NAMES.flatMap((flags) => targetsWith(flags, all));
