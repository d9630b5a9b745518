import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, statfsSync } from 'node:fs';
import { join } from 'node:path';

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface Daemon {
  pid: number;
  exited: Promise<Exit>;
  signal(signal: NodeJS.Signals): void;
}

const SHARED_MEMORY = '/dev/shm';
const ROOM_FOR_DATA = 4 * 2 ** 30;

/** For etcd's data. All members share one disk here, where one slow fsync would hold them all up and cause an election. */
export function fastStorage(): string | undefined {
  try {
    const { bavail, bsize } = statfsSync(SHARED_MEMORY);
    return bavail * bsize >= ROOM_FOR_DATA ? mkdtempSync(join(SHARED_MEMORY, 'etcd-handover-')) : undefined;
  } catch {
    return undefined;
  }
}

// Each line on its input lists the live daemons. The input ends when the lab does, however that happens.
const REAPER = `
pids=
while read -r line; do pids=$line; done
[ -z "$pids" ] || kill -9 $pids
rm -rf "$1" || { sleep 1; rm -rf "$1"; }
`;

/** Starts daemons that cannot outlive this process, even if it is killed. Nor can the folder `scratch`. */
export class Processes {
  private readonly live = new Set<Daemon>();
  private readonly reaper: ChildProcess;
  private readonly reaped: Promise<unknown>;

  constructor(scratch: string) {
    this.reaper = spawn('sh', ['-c', REAPER, 'reaper', scratch], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.reaper.stdin?.on('error', () => undefined);
    this.reaped = once(this.reaper, 'exit');
  }

  start(command: string, args: string[], logFile: string, env: Record<string, string> = {}): Daemon {
    const log = openSync(logFile, 'a');
    // Detached, so that Ctrl-C reaches only the lab, which then ends things in order.
    const child = spawn(command, args, { env, detached: true, stdio: ['ignore', log, log] });
    closeSync(log);
    child.on('error', () => undefined);
    if (child.pid === undefined) throw new Error(`Could not start ${command}`);

    const daemon: Daemon = {
      pid: child.pid,
      signal: (signal) => void child.kill(signal),
      exited: new Promise((resolve) => {
        child.once('exit', (code, signal) => {
          this.live.delete(daemon);
          this.tellReaper();
          resolve({ code, signal });
        });
      }),
    };
    this.live.add(daemon);
    this.tellReaper();
    return daemon;
  }

  async stop(): Promise<void> {
    await Promise.all([...this.live].map((daemon) => terminate(daemon, 0)));
    this.reaper.stdin?.end();
    await this.reaped;
  }

  private tellReaper(): void {
    this.reaper.stdin?.write(`${[...this.live].map((daemon) => daemon.pid).join(' ')}\n`);
  }
}

/** SIGTERM, then SIGKILL when the grace is over. Without grace it is a power-off. */
export async function terminate(daemon: Daemon, graceSeconds: number): Promise<void> {
  daemon.signal(graceSeconds > 0 ? 'SIGTERM' : 'SIGKILL');
  const timer = setTimeout(() => daemon.signal('SIGKILL'), graceSeconds * 1000);
  await daemon.exited;
  clearTimeout(timer);
}
