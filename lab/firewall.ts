import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Lab } from './lab';

/** The lab's ports are its own on every loopback address, and no node has this one. */
const NOWHERE = '127.0.0.254';

/** `blocked` is a shell pattern for addresses. A gRPC call names its target as `--connect-to ::HOST:PORT`. */
const filter = (own: string, blocked: string) => `#!/bin/sh
for argument; do
  shift
  case $argument in
    ::${own}:*) ;;
    ::${blocked}:*) argument=::${NOWHERE}:\${argument##*:} ;;
  esac
  set -- "$@" "$argument"
done
PATH=\${PATH#*:} exec curl "$@"
`;

/**
 * Closes etcd's client port, of one light node or of all, to the other nodes' SSM commands. Peer traffic and joins
 * go on. A real filter would need root, so each node gets a curl whose connections to that port are refused.
 * Returns what opens it again.
 */
export function closeClientPort({ nodes, timeline, aws }: Lab, instanceId?: string): () => void {
  const blocked = instanceId ? nodes.host(instanceId)!.address : '*';
  const undo: (() => void)[] = [];
  const install = (id: string) => {
    const host = nodes.host(id);
    if (!host) return;
    const folder = join(host.directory, 'firewall');
    const PATH = host.environment.PATH!;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'curl'), filter(host.address, blocked), { mode: 0o755 });
    host.environment.PATH = `${folder}${delimiter}${PATH}`;
    undo.push(() => (host.environment.PATH = PATH));
  };
  for (const id of aws.autoScaling.instances.keys()) install(id);
  undo.push(timeline.subscribe((e) => e.type === 'node' && e.kind === 'powered-on' && install(e.instanceId)));
  return () => undo.splice(0).forEach((step) => step());
}
