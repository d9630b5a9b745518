import type { Nodes } from '../nodes';
import { EtcdClients } from '../nodes/etcd-clients';
import { ApiWatch } from './api-watch';
import { ClusterWatch } from './cluster-watch';
import { Load } from './load';
import type { RunRecord } from './record';

export interface ObserverOptions {
  /** @default ['main'] */
  clusters?: string[];
  /** @default 'replace' */
  identity?: 'replace' | 'keep';
  /** @default 50 */
  writesPerSecond?: number;
  /** Told of each change of leader, membership or quorum. */
  onNote?(message: string): void;
}

const SAMPLE_MS = 100;

/** Keeps a client writing and watches etcd and the API servers. It runs none of the product's code. */
export class Observer {
  private readonly clients: EtcdClients;
  private readonly watches: ClusterWatch[];
  private readonly apiServers = new ApiWatch();
  private readonly load: Load;
  private readonly before: string[];
  private readonly leavingSince = new Map<string, number>();
  private readonly letGo = new Set<string>();
  private readonly poweredOff: string[] = [];
  private readonly underWay = new Set<Promise<unknown>>();
  private readonly timer: NodeJS.Timeout;
  private stopped = false;

  constructor(
    private readonly nodes: Pick<Nodes, 'list' | 'tls'>,
    private readonly options: ObserverOptions = {},
  ) {
    const { clusters = ['main'], writesPerSecond = 50 } = options;
    this.clients = new EtcdClients(nodes.tls);
    this.before = this.running();
    this.watches = clusters.map((name) => {
      const note = (message: string) =>
        options.onNote?.(clusters.length > 1 ? `${name}: ${message}` : message);
      return new ClusterWatch(name, () => nodes.list(), this.clients, note);
    });
    this.load = new Load(
      this.clients,
      () => this.watches[0]!.voters().map(({ url }) => url),
      writesPerSecond,
    );
    this.timer = setInterval(() => {
      for (const watch of this.watches) this.track(watch.sample());
      this.track(this.apiServers.sample(nodes.list()));
    }, SAMPLE_MS);
  }

  /** Auto Scaling or EC2 has begun to take the instance away. */
  noteLeaving(instanceId: string): void {
    if (!this.leavingSince.has(instanceId)) this.leavingSince.set(instanceId, Date.now());
  }

  /** Its termination hook has ended, this very moment, and `wanted` is the groups' desired capacity. */
  noteHookEnded(instanceId: string, wanted: number): void {
    if (this.stopped) return;
    this.letGo.add(instanceId);
    for (const watch of this.watches) this.track(watch.judgeHook(instanceId, wanted, this.letGo));
  }

  notePoweredOff(instanceId: string): void {
    this.poweredOff.push(instanceId);
    this.apiServers.gone(instanceId);
  }

  /** The instance of the latest leader. */
  leader(cluster?: string): string | undefined {
    return this.watch(cluster).history.leaderAt(Date.now())?.instanceId;
  }

  /** The ids of the members, learners included. */
  members(cluster?: string): string[] {
    return this.watch(cluster).history.membersAt(Date.now());
  }

  /** The running instances whose members vote. */
  voters(cluster?: string): string[] {
    return this.watch(cluster)
      .voters()
      .map(({ instanceId }) => instanceId);
  }

  get acknowledgedWrites(): number {
    return this.load.acknowledgedSoFar;
  }

  /** Stops, and gives all that was seen. */
  async finish(): Promise<RunRecord> {
    await this.halt();
    const load = await this.load.finish();
    const clusters = await Promise.all(this.watches.map((watch) => watch.record(this.leavingSince)));
    for (const removal of clusters.flatMap(({ removals }) => removals)) {
      removal.apiServerRunning = this.apiServers.runningAt(removal.instanceId, removal.at);
    }
    await this.close();
    const { before, poweredOff, options } = this;
    return {
      identity: options.identity ?? 'replace',
      before,
      after: this.running(),
      poweredOff,
      clusters,
      load,
    };
  }

  /** Stops without a record. Harmless to repeat. */
  async close(): Promise<void> {
    await this.halt();
    for (const watch of this.watches) watch.close();
    this.clients.close();
  }

  private async halt(): Promise<void> {
    this.stopped = true;
    clearInterval(this.timer);
    await Promise.all([this.load.stop(), ...this.underWay]);
  }

  private watch(cluster: string | undefined): ClusterWatch {
    const watch = this.watches.find(({ name }) => name === (cluster ?? name));
    if (!watch) throw new Error(`The observer does not watch a cluster named ${cluster}`);
    watch.readLogs();
    return watch;
  }

  private running(): string[] {
    return this.nodes.list().map(({ instanceId }) => instanceId);
  }

  private track(work: Promise<unknown>): void {
    const tracked = work.finally(() => this.underWay.delete(tracked));
    this.underWay.add(tracked);
  }
}
