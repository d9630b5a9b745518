import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import type { NodeEntry } from '../nodes';

/** Notes when each node's API server runs. One that has closed its port still has its watches. */
export class ApiWatch {
  private readonly changes = new Map<string, { at: number; running: boolean }[]>();

  async sample(nodes: NodeEntry[]): Promise<void> {
    const probes = nodes.map(async ({ instanceId, apiserverUrl, apiserverPid }) => {
      if (!apiserverUrl) return;
      const running = existsSync(`/proc/${apiserverPid}/exe`) || (await listens(new URL(apiserverUrl)));
      const changes = this.changes.get(instanceId) ?? [];
      if (running !== (changes.at(-1)?.running ?? false)) changes.push({ at: Date.now(), running });
      this.changes.set(instanceId, changes);
    });
    await Promise.all(probes);
  }

  /** For a node that has lost power, and so is no longer sampled. */
  gone(instanceId: string): void {
    const changes = this.changes.get(instanceId);
    if (changes?.length) changes.push({ at: Date.now(), running: false });
  }

  /** It counts until its process has ended and a connection has been refused. Undefined if it had never run. */
  runningAt(instanceId: string, at: number): boolean | undefined {
    return this.changes.get(instanceId)?.findLast((change) => change.at <= at)?.running;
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
