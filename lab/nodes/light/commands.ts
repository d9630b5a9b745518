import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname } from 'node:path';
import { PATHS } from './layout';
import type { Machine } from './machine';

export interface Commands {
  installOn(machine: Machine): void;
  close(): void;
}

/**
 * The nodes' stand-ins for `kubeadm join` and `kubeadm reset`. The daemons must be children of the lab, not of an
 * SSM command, so each is a script that asks the lab to do the work. Killing the script ends the join.
 */
export async function serveCommands(): Promise<Commands> {
  const routes = new Map<string, (cancelled: AbortSignal) => Promise<void>>();
  const server = createServer((request, response) => {
    const hangUp = new AbortController();
    response.on('close', () => hangUp.abort());
    const work =
      routes.get(request.url ?? '')?.(hangUp.signal) ?? Promise.reject(new Error('no such command'));
    work.then(
      () => response.end('done'),
      (error: Error) => response.end(error.message),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  return {
    installOn(machine) {
      for (const verb of ['join', 'reset'] as const) {
        const route = `/${machine.instanceId}/${verb}`;
        routes.set(route, (cancelled) =>
          verb === 'join' ? machine.joinOnCommand(cancelled) : machine.reset(),
        );
        const script = machine.path(PATHS.command(verb));
        mkdirSync(dirname(script), { recursive: true });
        writeFileSync(
          script,
          `result=$(curl -sS --noproxy '*' --max-time 600 -X POST http://127.0.0.1:${port}${route})\n` +
            `echo "$result"\n[ "$result" = done ]\n`,
        );
      }
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
