import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startLab, type Lab } from '../../lab/lab';
import { retry } from '../../lab/nodes/wait';
import { startClients } from '../clients';
import { BOOT_SECONDS, NODES, SETTLE_SECONDS, SSM_DELAY_MILLISECONDS, type Contender } from './contenders';
import { refresh, roll } from './drivers';
import { Recorder } from './recorder';
import type { Trace } from './trace';

const REQUESTS_PER_SECOND = 100;
/** After Auto Scaling has finished. Long enough for the last boot, and for a Lease to run out. */
const RECOVERY_SECONDS = 20;
/** The load goes on for this long after the roll, to see out an election that the last step caused. */
const TAIL_MILLISECONDS = 3000;

/** Replaces every node of a new lab under load. */
export async function traceRoll(contender: Contender, warmupSeconds: number, signal: AbortSignal) {
  const lab = await startLab({
    ...contender.lab,
    nodes: NODES,
    apiserver: true,
    bootSeconds: BOOT_SECONDS,
    ssmDelayMilliseconds: SSM_DELAY_MILLISECONDS,
    config: { settleSeconds: SETTLE_SECONDS, ...contender.lab.config },
    signal,
  });
  try {
    return await underLoad(lab, contender, warmupSeconds, signal);
  } finally {
    await lab.stop();
  }
}

async function underLoad(
  lab: Lab,
  { by }: Contender,
  warmupSeconds: number,
  signal: AbortSignal,
): Promise<Trace> {
  const urlOf = (id: string) => lab.nodes.list().find((node) => node.instanceId === id)!.apiserverUrl!;
  const servers = new Map(lab.nodes.list().map(({ instanceId }) => [instanceId, urlOf(instanceId)]));
  const ca = readFileSync(lab.nodes.tls.ca, 'utf8');
  const clients = await startClients({
    name: 'load',
    access: { ca, servername: 'localhost', token: lab.nodes.apiserverToken },
    servers: [...servers.values()],
    perSecond: REQUESTS_PER_SECOND,
  });
  const recorder = new Recorder(lab);
  // An API server enters the `kubernetes` Service once it is ready, and stays whatever Auto Scaling thinks of it.
  lab.timeline.subscribe((event) => {
    if (event.type !== 'node') return;
    if (event.kind === 'apiserver-ready') servers.set(event.instanceId, urlOf(event.instanceId));
    if (event.kind === 'powered-off') servers.delete(event.instanceId);
    clients.useServers([...servers.values()]);
  });

  try {
    await (by === 'roll' ? roll(lab, signal) : refresh(lab, warmupSeconds, signal));
    const wholeAt = await retry('a whole cluster', { seconds: RECOVERY_SECONDS, signal }, () => {
      const at = recorder.wholeAt(NODES);
      if (at === undefined) throw new Error('some node is not ready');
      return at;
    }).catch(() => undefined);
    await sleep(TAIL_MILLISECONDS, undefined, { signal });
    const seen = await recorder.finish(await clients.finish());
    return { ...seen, wholeAt, warmupSeconds: by === 'roll' ? 0 : warmupSeconds };
  } finally {
    clients.kill();
    await recorder.close();
  }
}
