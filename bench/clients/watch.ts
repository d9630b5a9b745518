import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './api';
import { CONFIG_MAPS } from './requests';

/** About an informer's first back-off, after a watch that could not be opened or brought nothing. */
const BACK_OFF_MS = 1000;

/** Epoch milliseconds. */
export interface Span {
  from: number;
  to: number;
}

export interface Watch {
  /** When it first delivered each ConfigMap. */
  seen: Record<string, number>;
  open: Span[];
}

export interface Resource {
  metadata: { name: string; resourceVersion: string };
}

/** Follows a collection as an informer does, and gives the times in which a watch was open. */
export async function follow<T extends Resource>(
  api: Api,
  path: string,
  signal: AbortSignal,
  deliver: (object: T) => void,
): Promise<Span[]> {
  const open: Span[] = [];
  let version: string | undefined;

  async function watch(): Promise<void> {
    if (version === undefined) {
      const { metadata, items } = await api.call<Resource & { items: T[] }>('GET', path);
      items.forEach(deliver);
      version = metadata.resourceVersion;
    }
    const query = `?watch=true&resourceVersion=${version}`;
    const body = await api.open({ method: 'GET', path: path + query, signal });
    const from = Date.now();
    try {
      for await (const line of createInterface(Readable.from(body).on('error', () => undefined))) {
        const { type, object } = JSON.parse(line) as { type: string; object: T };
        // This server's history does not reach back far enough, so it takes a new list.
        if (type === 'ERROR') version = undefined;
        else {
          deliver(object);
          version = object.metadata.resourceVersion;
        }
      }
    } finally {
      open.push({ from, to: Date.now() });
    }
  }

  while (!signal.aborted) {
    const before = version;
    await watch().catch(() => undefined);
    if (version === before || !version)
      await sleep(BACK_OFF_MS, undefined, { signal }).catch(() => undefined);
  }
  return open;
}

export async function watchConfigMaps(api: Api, signal: AbortSignal): Promise<Watch> {
  const seen: Watch['seen'] = {};
  const open = await follow(api, CONFIG_MAPS, signal, ({ metadata }) => (seen[metadata.name] ??= Date.now()));
  return { seen, open };
}
