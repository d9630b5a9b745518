import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname } from 'node:path';
import { stringify } from 'yaml';
import { terminate, type Daemon, type Exit } from '../processes';

const SYNC_MS = 100;
const GRACE_SECONDS = 30;
const FIRST_BACKOFF_MS = 500;
const LAST_BACKOFF_MS = 10_000;

export interface Container {
  image: string;
  start(): Daemon;
  onStart(): void;
  onExit(exit: Exit): void;
}

/**
 * The kubelet's part: a daemon runs while its manifest is in place, and is started again when it exits by
 * itself. One that was killed from outside stays down, since that stands for a fault that lasts.
 */
export class StaticPod {
  /** Of the latest start. */
  pid: number | undefined;
  private daemon: Daemon | undefined;
  private timer: NodeJS.Timeout | undefined;
  private stopping = false;
  private notBefore = 0;
  private backoff = FIRST_BACKOFF_MS;

  constructor(
    private readonly manifest: string,
    private readonly container: Container,
  ) {}

  get running(): boolean {
    return this.daemon !== undefined;
  }

  /** kubeadm's preflight check, which anything at the manifest's path fails. */
  requireAvailable(): void {
    if (existsSync(this.manifest)) throw new Error(`preflight: ${basename(this.manifest)} already exists`);
  }

  /** Writes the manifest, as kubeadm would. */
  create(): void {
    const name = basename(this.manifest, extname(this.manifest));
    mkdirSync(dirname(this.manifest), { recursive: true });
    const spec = { containers: [{ name, image: this.container.image }] };
    writeFileSync(this.manifest, stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec }));
    this.notBefore = 0;
    this.timer ??= setInterval(() => this.sync(), SYNC_MS);
    this.sync();
  }

  signal(signal: NodeJS.Signals): void {
    this.daemon?.signal(signal);
  }

  /** Ends the daemon and starts it no more. */
  async halt(graceSeconds: number): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    if (this.daemon) await terminate(this.daemon, graceSeconds);
  }

  async remove(): Promise<void> {
    rmSync(this.manifest, { force: true, recursive: true });
    await this.halt(0);
  }

  private sync(): void {
    if (statSync(this.manifest, { throwIfNoEntry: false })?.isFile()) {
      if (!this.daemon && Date.now() >= this.notBefore) this.start();
      return;
    }
    this.notBefore = 0;
    this.backoff = FIRST_BACKOFF_MS;
    if (this.daemon && !this.stopping) {
      this.stopping = true;
      void terminate(this.daemon, GRACE_SECONDS);
    }
  }

  private start(): void {
    this.daemon = this.container.start();
    this.pid = this.daemon.pid;
    void this.daemon.exited.then((exit) => {
      if (!this.stopping) {
        this.notBefore = exit.signal ? Infinity : Date.now() + this.backoff;
        this.backoff = Math.min(2 * this.backoff, LAST_BACKOFF_MS);
      }
      this.daemon = undefined;
      this.stopping = false;
      this.container.onExit(exit);
    });
    this.container.onStart();
  }
}
