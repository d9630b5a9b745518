import { simulate } from './run';

export interface Batch {
  counts: Record<string, number>;
  failures: { seed: number; violation: string }[];
}

/** Runs the seeds from `first` up to, but not including, `end`. */
export async function runBatch(first: number, end: number): Promise<Batch> {
  const batch: Batch = { counts: {}, failures: [] };
  for (let seed = first; seed < end; seed++) {
    const { counts, oracle } = await simulate(seed);
    for (const [key, count] of counts) batch.counts[key] = (batch.counts[key] ?? 0) + count;
    if (oracle.violations[0]) batch.failures.push({ seed, violation: oracle.violations[0] });
  }
  return batch;
}

export const replayCommand = (seed: number): string => `npm run simulate -- --seed ${seed}`;
