import { RENEW_DEADLINE_MS } from '../clients/lease';
import type { Sample } from '../clients/requests';
import { percentile } from '../statistics';
import { stepsOf, type Trace } from './trace';

/** What one roll did to the API's clients. */
export interface Disturbance {
  requests: number;
  failed: number;
  /** Those that no change of leader explains. */
  failedBesideFollowers: number;
  longestWriteGapSeconds: number;
  /** A request that failed counts with the time that it took to fail. */
  p99Milliseconds: number;
  longestWatchDelaySeconds: number;
  leaderChanges: number;
  secondsWithoutQuorum: number;
  leasesLost: number;
  writesLost: number;
  deadMembers: number;
  /** Null if the cluster did not become whole again. */
  rollSeconds: number | null;
  /** How often each error came. */
  errors: Record<string, number>;
}

/** A transfer takes about 0.1 s, and etcd drops proposals from its start. */
const AROUND_A_TRANSFER_MS = 250;

export const endOf = ({ at, milliseconds }: Sample) => at + milliseconds;

/** The stretches between these moments, from `start` to `end`. */
export function gaps(moments: number[], start: number, end: number): number[] {
  const edges = [start, ...moments.filter((at) => at > start && at < end).sort((a, b) => a - b), end];
  return edges.slice(1).map((at, i) => at - edges[i]!);
}

export const meetsChange = (sample: Sample, trace: Pick<Trace, 'steps'>): boolean =>
  stepsOf(trace, 'leader-changed').some(
    ({ at }) => sample.at - AROUND_A_TRANSFER_MS <= at && at <= endOf(sample) + AROUND_A_TRANSFER_MS,
  );

export function disturbanceOf(trace: Trace): Disturbance {
  const { startedAt, wholeAt, traffic, secondsWithoutQuorum, writesLost, deadMembers } = trace;
  const { endedAt, watches, renewals } = traffic;
  const samples = traffic.samples.filter(({ at }) => at >= startedAt);
  const failures = samples.filter(({ error }) => error !== undefined);
  const writes = samples.filter(({ wrote, error }) => wrote && error === undefined);

  const errors: Record<string, number> = {};
  for (const { error } of failures) errors[error!] = (errors[error!] ?? 0) + 1;
  const watchDelays = writes.map((write) => (watches[0]!.seen[write.wrote!] ?? endedAt) - endOf(write));
  const lastRenewalBefore = renewals.findLast((at) => at <= startedAt) ?? startedAt;
  return {
    requests: samples.length,
    failed: failures.length,
    failedBesideFollowers: failures.filter((sample) => !meetsChange(sample, trace)).length,
    longestWriteGapSeconds: Math.max(...gaps(writes.map(endOf), startedAt, endedAt)) / 1000,
    p99Milliseconds: percentile(
      samples.map(({ milliseconds }) => milliseconds),
      99,
    ),
    longestWatchDelaySeconds: Math.max(0, ...watchDelays) / 1000,
    leaderChanges: stepsOf(trace, 'leader-changed').length,
    secondsWithoutQuorum,
    leasesLost: gaps(renewals, lastRenewalBefore, endedAt).filter((gap) => gap > RENEW_DEADLINE_MS).length,
    writesLost,
    deadMembers,
    rollSeconds: wholeAt === undefined ? null : (wholeAt - startedAt) / 1000,
    errors,
  };
}
