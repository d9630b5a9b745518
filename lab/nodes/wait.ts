import { setTimeout as sleep } from 'node:timers/promises';

export interface Patience {
  seconds: number;
  signal?: AbortSignal;
  everyMs?: number;
}

/** Repeats `attempt` until it no longer throws. When time is up, its last error goes into the message. */
export async function retry<T>(what: string, patience: Patience, attempt: () => T | Promise<T>): Promise<T> {
  const { seconds, signal, everyMs = 200 } = patience;
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() >= deadline) {
        throw new Error(`Waited ${seconds} s for ${what}: ${(error as Error).message}`, { cause: error });
      }
    }
    await sleep(everyMs, undefined, { signal });
  }
}
