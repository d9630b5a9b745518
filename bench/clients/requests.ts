import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './api';

export const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

export interface Sample {
  /** When it was due, so that a client that runs late hides no delay. */
  at: number;
  milliseconds: number;
  client: string;
  /** The ConfigMap that it creates. A read has none. */
  wrote?: string;
  error?: string;
}

export interface Caller {
  name: string;
  api: Pick<Api, 'call'>;
}

export const configMap = (name: string) => ({ metadata: { name }, data: { value: 'x' } });

/** Starts `work` at a steady rate, whether or not earlier ones have ended. */
export async function steadily<T>(
  intervalMs: number,
  signal: AbortSignal,
  work: (serial: number, dueAt: number) => Promise<T>,
): Promise<T[]> {
  const startedAt = Date.now();
  const started: Promise<T>[] = [];
  const nextAt = () => startedAt + started.length * intervalMs;
  while (!signal.aborted) {
    started.push(work(started.length, nextAt()));
    const early = nextAt() - Date.now();
    if (early > 0) await sleep(early, undefined, { signal }).catch(() => undefined);
  }
  return Promise.all(started);
}

/** Reads the ConfigMap `name`, and creates others after it, by turns. An odd number of callers each do both. */
export function makeRequests(callers: Caller[], name: string, perSecond: number, signal: AbortSignal) {
  return steadily(1000 / perSecond, signal, async (serial, at): Promise<Sample> => {
    const { api, name: client } = callers[serial % callers.length]!;
    const wrote = serial % 2 === 0 ? `${name}-${serial}` : undefined;
    const call = wrote
      ? api.call('POST', CONFIG_MAPS, configMap(wrote))
      : api.call('GET', `${CONFIG_MAPS}/${name}`);
    const error = await call.then(
      () => undefined,
      (failure: Error) => failure.message,
    );
    return { at, milliseconds: Date.now() - at, client, wrote, error };
  });
}
