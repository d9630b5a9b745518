import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { etcdBinary, program, versionOf } from '../lab/programs';
import { departurePicture, departureReport } from './departure/report';
import type { Saved } from './departure/trace';
import { picture, type Panel } from './picture';
import { contender, PACE_NAMES, PACES, type ContenderName } from './roll/contenders';
import { select, type RollResult } from './roll/results';
import type { Trace } from './roll/trace';

const PICTURED: ContenderName[] = ['power-off', 'clean', 'script', 'join-first'];

export function describeMachine() {
  return {
    cpu: cpus()[0]?.model,
    cores: availableParallelism(),
    memoryGiB: Math.round(totalmem() / 2 ** 30),
    node: process.versions.node,
  };
}

export const lightPrograms = async () => ({
  etcd: await versionOf(await etcdBinary()),
  kubeApiserver: await versionOf(await program('kube-apiserver')),
});

export const readDepartures = (folder: string) =>
  JSON.parse(readFileSync(join(folder, 'departures.json'), 'utf8')) as Saved;

export function writeDepartures(folder: string, saved: Saved): void {
  const file = (ending: string) => join(folder, `departures.${ending}`);
  writeFileSync(file('tmp'), JSON.stringify(saved));
  renameSync(file('tmp'), file('json'));
  writeFileSync(file('md'), `${departureReport(saved)}\n`);
  writeFileSync(file('svg'), departurePicture(saved));
}

/** The round with the median number of failures, or the worse of the middle two. */
function typicalPanel(rolls: RollResult[], traces: Map<RollResult, Trace>): Panel[] {
  const roll = rolls.toSorted((a, b) => a.failed - b.failed)[Math.floor(rolls.length / 2)];
  if (!roll) return [];
  const note = `${roll.failed} of ${roll.requests} failed${roll.rollSeconds === null ? ', down for good' : ''}`;
  return [{ title: contender(roll.contender).title, note, trace: traces.get(roll)! }];
}

/** Writes results.json and, if any of the rolls that it shows was made, latency.svg. */
export function writeOutput(folder: string, summary: object, traces: Map<RollResult, Trace>): void {
  const rolls = [...traces.keys()];
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'results.json'), `${JSON.stringify({ ...summary, rolls }, null, 2)}\n`);
  const columns = PACE_NAMES.map((pace) => ({
    title: PACES[pace].title,
    panels: PICTURED.flatMap((name) => typicalPanel(select(rolls, name, pace), traces)),
  })).filter(({ panels }) => panels.length > 0);
  const title = 'Latency of the Kubernetes API while three control-plane nodes are replaced';
  if (columns.length > 0) writeFileSync(join(folder, 'latency.svg'), picture(title, columns));
}
