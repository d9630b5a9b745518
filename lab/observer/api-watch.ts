import { once } from 'node:events';
import { connect } from 'node:net';
import type { NodeEntry } from '../nodes';

/** Notes when each node's API server takes connections. */
export class ApiWatch {
  private readonly changes = new Map<string, { at: number; listening: boolean }[]>();

  async sample(nodes: NodeEntry[]): Promise<void> {
    const probes = nodes.map(async ({ instanceId, apiserverUrl }) => {
      if (!apiserverUrl) return;
      const listening = await listens(new URL(apiserverUrl));
      const changes = this.changes.get(instanceId) ?? [];
      if (listening !== (changes.at(-1)?.listening ?? false)) changes.push({ at: Date.now(), listening });
      this.changes.set(instanceId, changes);
    });
    await Promise.all(probes);
  }

  /** For a node that has lost power, and so is no longer sampled. */
  gone(instanceId: string): void {
    const changes = this.changes.get(instanceId);
    if (changes?.length) changes.push({ at: Date.now(), listening: false });
  }

  /** It counts as listening until a connection has been refused. Undefined if it had never listened. */
  listeningAt(instanceId: string, at: number): boolean | undefined {
    return this.changes.get(instanceId)?.findLast((change) => change.at <= at)?.listening;
  }
}

async function listens({ hostname, port }: URL): Promise<boolean> {
  const socket = connect({ host: hostname, port: Number(port) });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(2000) });
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ECONNREFUSED';
  } finally {
    socket.destroy();
  }
}
