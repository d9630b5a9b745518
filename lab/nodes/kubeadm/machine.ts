import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Daemon, Processes } from '../processes';
import {
  nodeName,
  type Host,
  type NodeEntry,
  type NodeEvent,
  type NodesOptions,
  type PowerOff,
  type Shutdown,
} from '../types';
import { retry } from '../wait';
import { createCgroups, processesIn, removeCgroup } from './cgroups';
import { ownName } from './leftovers';
import { API_PORT, run, type Network } from './network';

/** What all the nodes of a lab share. */
export interface Site {
  options: NodesOptions;
  image: string;
  network: Network;
  processes: Processes;
  /** Holds what each node has changed of the image. */
  disks: string;
  etcdData: string;
}

const BOOT_SECONDS = 120;
/** systemd gives up on a process that ignores its SIGTERM after 90 s. */
const SHUTDOWN_SECONDS = 150;
const WATCH_MILLISECONDS = 200;
const ENTER_CGROUPS = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"';

/** One real node: systemd as pid 1 of its own namespaces, on an overlay of the image. */
export class Machine implements Host {
  readonly name: string;
  readonly clientUrl: string;
  readonly apiserverUrl: string;
  /** As the SSM agent's unit has them: there is no HOME. */
  readonly directory = '/usr/bin';
  readonly environment = { PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' };
  readonly booted: Promise<void>;
  /** Its /var/log, which outlasts it. */
  readonly logs: string;

  private readonly power = new AbortController();
  private readonly disk: string;
  private readonly etcdData: string;
  private readonly scratch: string;
  private cgroups: string[] = [];
  private namespaces: Daemon | undefined;
  private initPid: number | undefined;
  private watcher: NodeJS.Timeout | undefined;
  /** The latest start of each static pod. */
  private readonly pods = new Map<string, { pid: number; logFile: string; running: boolean }>();

  constructor(
    private readonly site: Site,
    readonly instanceId: string,
    readonly group: string,
    readonly address: string,
    files: Record<string, string>,
  ) {
    this.name = nodeName(address);
    this.clientUrl = `https://${address}:2379`;
    this.apiserverUrl = `https://${address}:${API_PORT}`;
    this.disk = join(site.disks, instanceId);
    this.etcdData = join(site.etcdData, `${instanceId}-etcd`);
    this.logs = join(site.options.directory, 'hosts', instanceId, 'log');
    this.scratch = join(dirname(this.logs), 'commands');
    for (const folder of [this.logs, this.scratch]) mkdirSync(folder, { recursive: true });
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.disk, 'changes', path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { mode: content.startsWith('#!') ? 0o755 : 0o644 });
    }
    this.booted = this.boot();
  }

  /** Aborted once it begins to shut down. */
  get signal(): AbortSignal {
    return this.power.signal;
  }

  get inside(): { enter: string[]; scratch: string } {
    const namespaces = ['--mount', '--uts', '--ipc', '--net', '--pid', '--cgroup', '--root'];
    return {
      enter: ['nsenter', `--target=${this.initPid}`, ...namespaces, '/lab/as-root'],
      scratch: this.scratch,
    };
  }

  emit(kind: NodeEvent['kind'], message: string): void {
    this.site.options.onEvent?.({ at: Date.now(), instanceId: this.instanceId, kind, message });
  }

  /** Runs a line of the user data. A failure has the end of its output. */
  async script(line: string, seconds: number): Promise<void> {
    const log = join(this.logs, 'user-data.log');
    appendFileSync(log, `$ ${line}\n`);
    await run([...this.inside.enter, 'sh', '-c', `${line} >>/var/log/user-data.log 2>&1`], seconds).catch(
      () => {
        throw new Error(readFileSync(log, 'utf8').trim().split('\n').slice(-3).join(' '));
      },
    );
  }

  entry(): NodeEntry | undefined {
    const { instanceId, group, name, clientUrl, apiserverUrl, initPid } = this;
    const etcd = this.pods.get('etcd');
    if (!etcd) return undefined;
    const { pid, logFile } = etcd;
    return {
      ...{ instanceId, group, name, clientUrl, apiserverUrl, initPid },
      enter: this.inside.enter,
      etcdPid: pid,
      apiserverPid: this.pods.get('kube-apiserver')?.pid,
      etcd: { main: { clientUrl, peerUrl: `https://${this.address}:2380`, pid, logFile } },
    };
  }

  /** Resolves when its processes, mounts and cgroups are gone. */
  async shutDown(kind: Shutdown): Promise<void> {
    this.power.abort();
    const wasUp = await this.booted.then(
      () => true,
      () => false,
    );
    if (wasUp && kind !== 'power-off') {
      const timer = setTimeout(() => this.namespaces?.signal('SIGKILL'), SHUTDOWN_SECONDS * 1000);
      // As an ACPI button does, it goes through logind, where the kubelet may ask for time.
      await run([...this.inside.enter, 'systemctl', 'poweroff']).catch(() => undefined);
      await this.namespaces?.exited;
      clearTimeout(timer);
    }
    await this.site.network.unplug(this.address);
    this.namespaces?.signal('SIGKILL');
    for (const cgroup of this.cgroups) await removeCgroup(cgroup);
    clearInterval(this.watcher);
  }

  async erase(how: PowerOff): Promise<void> {
    if (how === 'stop') return;
    for (const folder of [this.disk, this.etcdData]) await rm(folder, { recursive: true, force: true });
  }

  private async boot(): Promise<void> {
    const { processes, network, image } = this.site;
    this.cgroups = createCgroups(`${ownName()}-${this.instanceId}`);
    const command = [
      ...['setpriv', '--pdeathsig=KILL'],
      ...['unshare', '--mount', '--uts', '--ipc', '--net', '--pid', '--cgroup', '--kill-child'],
      ...['bash', join(__dirname, 'boot.sh'), image, this.disk, this.etcdData, this.logs, this.scratch],
    ];
    const console = join(this.logs, 'console.log');
    this.namespaces = processes.start(
      'sh',
      ['-ec', ENTER_CGROUPS, 'sh', ...this.cgroups, '--', ...command],
      console,
      {
        PATH: `${process.env.PATH}:/usr/sbin:/sbin`,
      },
    );

    const { pid } = this.namespaces;
    const patience = { seconds: BOOT_SECONDS, signal: this.signal, everyMs: 100 };
    await retry(`${this.instanceId} to boot`, patience, () => {
      this.initPid = Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));
      statSync(`/proc/${this.initPid}/root/lab/as-root`);
      statSync(`/proc/${this.initPid}/root/run/containerd/containerd.sock`);
    }).catch((cause: Error) => {
      throw new Error(`${cause.message}\n${readFileSync(console, 'utf8').slice(-1000)}`, { cause });
    });
    await network.plugIn(this.address, pid);
    await run([...this.inside.enter, 'umount', '/proc/cgroups']);
    this.watcher = setInterval(() => this.watchPods(), WATCH_MILLISECONDS);
  }

  private watchPods(): void {
    for (const [name, started, ended] of [
      ['etcd', 'etcd-started', 'etcd-exited'],
      ['kube-apiserver', 'apiserver-started', 'apiserver-stopped'],
    ] as const) {
      const pod = this.pods.get(name);
      if (pod?.running && commandOf(pod.pid) === name) continue;
      if (pod?.running) {
        pod.running = false;
        this.emit(ended, `${name} ended`);
      }
      const next = this.newStart(name, pod?.logFile);
      if (!next) continue;
      this.pods.set(name, { ...next, running: true });
      this.emit(started, `${name} started`);
    }
  }

  /** The kubelet opens a log for each start, which is cheaper to look for than a process. */
  private newStart(name: string, known: string | undefined) {
    try {
      const pods = join(this.logs, 'pods');
      const logFile = readdirSync(pods)
        .filter((pod) => pod.startsWith(`kube-system_${name}-`))
        .flatMap((pod) => readdirSync(join(pods, pod, name)).map((file) => join(pods, pod, name, file)))
        .sort((a, b) => statSync(a).mtimeMs - statSync(b).mtimeMs)
        .at(-1);
      if (!logFile || (logFile === known && Date.now() - statSync(logFile).mtimeMs > 2000)) return undefined;
      const pid = processesIn(this.cgroups[0]!).find((each) => commandOf(each) === name);
      return pid === undefined ? undefined : { pid, logFile };
    } catch {
      // The kubelet has not made these folders yet, or has just removed one.
      return undefined;
    }
  }
}

function commandOf(pid: number): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0')[0];
  } catch {
    return undefined;
  }
}
