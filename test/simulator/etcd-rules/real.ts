import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { noop } from 'cockatiel';
import { Etcd3 } from 'etcd3';
import { within } from '../../../lab/nodes/etcd-clients';
import { Network } from '../../../lab/nodes/light/network';
import { Processes, terminate, type Daemon } from '../../../lab/nodes/processes';
import { retry } from '../../../lab/nodes/wait';
import { versionOf } from '../../../lab/programs';
import type { Subject } from './subject';
import { dropsFrozenPeers, type Call } from './table';

/** etcd's own `HealthInterval`, with a margin. It is a rule under test, and nothing shows when it has passed. */
const CONNECTED_FOR = 5300;
/** Twice the default, so that a busy machine causes no election. */
const ELECTION_TIMEOUT = 2000;
/** A call that takes longer has hung. */
const DEADLINE = 4000;
const PATIENCE = { seconds: 30, everyMs: 100 };

interface Node {
  name: string;
  address: string;
  client: Etcd3;
  /** In decimal, while it is a member. */
  id?: string;
  learner: boolean;
  daemon?: Daemon;
  running: boolean;
  frozen?: boolean;
}

function ensure(condition: boolean, otherwise: string): void {
  if (!condition) throw new Error(otherwise);
}

/** Real etcd processes on loopback. */
export class RealCluster implements Subject {
  private readonly scratch = mkdtempSync(join(tmpdir(), 'etcd-rules-'));
  private readonly processes = new Processes(this.scratch);
  private readonly nodes = new Map<string, Node>();
  /** When a connection was last made, or fell silent. */
  private changedAt = 0;

  private constructor(
    private readonly binary: string,
    readonly version: string,
    private readonly network: Network,
    private readonly ports: { client: number; peer: number },
  ) {}

  static async with<T>(binary: string, voters: string, job: (cluster: Subject) => Promise<T>): Promise<T> {
    const network = await Network.create();
    const ports = { client: await network.reservePort(), peer: await network.reservePort() };
    const cluster = new RealCluster(binary, (await versionOf(binary))!, network, ports);
    try {
      await cluster.found([...voters].map((name) => cluster.node(name)));
      return await job(cluster);
    } finally {
      for (const { client } of cluster.nodes.values()) client.close();
      await cluster.processes.stop();
      network.close();
    }
  }

  async happen(event: string, name: string): Promise<void> {
    if (event === 'settle') return this.settle();
    const node = this.node(name);
    node.running = event === 'start' || event === 'thaw';
    if (event === 'start') this.launch(node, this.members(), 'existing');
    else if (event === 'crash') await terminate(node.daemon!, 0);
    else node.daemon!.signal(event === 'freeze' ? 'SIGSTOP' : 'SIGCONT');
    node.frozen = event === 'freeze';
    // Longer than its connections take to time out, where they do.
    if (node.frozen) this.changedAt = Date.now() + ELECTION_TIMEOUT;
    if (!node.running) return;
    await this.connected();
    this.changedAt = Date.now();
    await this.agreed();
  }

  async call(via: string, call: Call, name: string): Promise<string> {
    try {
      await this.send(this.node(via).client, call, name);
    } catch (error) {
      const { message } = error as Error;
      // The transfer's own error races the client's deadline, which is the same moment.
      if (/deadline|timed out|no leader/i.test(message))
        return call === 'move-leader' ? 'request timed out, leader transfer took too long' : 'no quorum';
      return message.replace(/^.*etcdserver: /s, '');
    }
    if (call !== 'read') await this.agreed();
    return 'ok';
  }

  private async send({ kv, cluster, maintenance }: Etcd3, call: Call, name: string): Promise<unknown> {
    const options = within(DEADLINE);
    if (call === 'read') return kv.range({ key: Buffer.from('x') }, options);
    const node = this.node(name);
    const ID = node.id ?? '1';
    if (call === 'move-leader') return maintenance.moveLeader({ targetID: ID }, options);
    if (call === 'promote') return cluster.memberPromote({ ID }, options).then(() => (node.learner = false));
    if (call === 'remove') return cluster.memberRemove({ ID }, options).then(() => (node.id = undefined));
    const isLearner = call === 'add-learner';
    const { member } = await cluster.memberAdd({ peerURLs: [this.url(node, 'peer')], isLearner }, options);
    return Object.assign(node, { id: member.ID, learner: isLearner });
  }

  private async found(founders: Node[]): Promise<void> {
    for (const node of founders) this.launch(node, founders, 'new');
    for (const node of founders) {
      node.id = (await retry(`${node.name} to start`, PATIENCE, () => this.status(node))).header.member_id;
    }
    await this.connected();
    this.changedAt = founders.length > 1 ? Date.now() : 0;
    await retry('A to lead', PATIENCE, async () => {
      const { leader } = await this.status(founders[0]!);
      const { client } = founders.find(({ id }) => id === leader)!;
      await this.send(client, 'move-leader', 'A');
    });
    await this.settle();
  }

  private async settle(): Promise<void> {
    await this.connected();
    await sleep(Math.max(0, this.changedAt + CONNECTED_FOR - Date.now()));
    const voters = this.members().filter(({ learner }) => !learner);
    const running = voters.filter((voter) => voter.running);
    await retry('a leader to be elected, or to step down', PATIENCE, async () => {
      // A write also shows that no transfer is still under way.
      if (running.length > voters.length / 2)
        await running[0]!.client.kv.put({ key: Buffer.from('x') }, within(DEADLINE));
      else
        for (const node of running)
          ensure((await this.status(node)).leader === '0', `${node.name} names one`);
    });
    await this.agreed();
  }

  /** Waits until each running member is connected to exactly the other running ones, by its own metrics. */
  private connected(): Promise<void> {
    return retry('the members to notice one another', PATIENCE, async () => {
      for (const node of this.running()) {
        const response = await fetch(`${this.url(node, 'client')}/metrics`, {
          signal: AbortSignal.timeout(DEADLINE),
        });
        const metrics = await response.text();
        for (const peer of this.members().filter((other) => other !== node)) {
          if (peer.frozen && !dropsFrozenPeers(this.version)) continue;
          const active = metrics.match(
            `\netcd_network_active_peers{.*Remote="${BigInt(peer.id!).toString(16)}"} 1`,
          );
          ensure((active !== null) === peer.running, `${node.name} is wrong about ${peer.name}`);
        }
      }
    });
  }

  /** Waits until the running members have applied the same log, so that it does not matter which one is asked. */
  private agreed(): Promise<void> {
    return retry('the members to agree', PATIENCE, async () => {
      const statuses = await Promise.all(this.running().map((node) => this.status(node)));
      const views = statuses.flatMap(({ leader, raftIndex, raftAppliedIndex }) => [
        `${leader} ${raftIndex}`,
        `${leader} ${raftAppliedIndex}`,
      ]);
      ensure(new Set(views).size === 1, views.join(', '));
    });
  }

  private launch(node: Node, peers: Node[], state: 'new' | 'existing'): void {
    const flags = {
      name: node.name,
      'data-dir': join(this.scratch, node.name),
      'listen-client-urls': this.url(node, 'client'),
      'advertise-client-urls': this.url(node, 'client'),
      'listen-peer-urls': this.url(node, 'peer'),
      'initial-advertise-peer-urls': this.url(node, 'peer'),
      'initial-cluster': peers.map((peer) => `${peer.name}=${this.url(peer, 'peer')}`).join(),
      'initial-cluster-state': state,
      'election-timeout': ELECTION_TIMEOUT,
    };
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const env: Record<string, string> = process.arch === 'x64' ? {} : { ETCD_UNSUPPORTED_ARCH: process.arch };
    node.daemon = this.processes.start(this.binary, args, join(this.scratch, `${node.name}.log`), env);
    node.running = true;
  }

  private node(name: string): Node {
    if (!this.nodes.has(name)) {
      const address = this.network.takeAddress();
      const client = new Etcd3({
        hosts: this.url({ address }, 'client'),
        faultHandling: { global: noop, host: () => noop },
        grpcOptions: {
          'grpc.enable_http_proxy': 0,
          'grpc.max_reconnect_backoff_ms': 200,
          'grpc.initial_reconnect_backoff_ms': 200,
        },
      });
      this.nodes.set(name, { name, address, client, learner: false, running: false });
    }
    return this.nodes.get(name)!;
  }

  private members = () => [...this.nodes.values()].filter(({ id }) => id !== undefined);
  private running = () => this.members().filter(({ running }) => running);
  private status = ({ client }: Node) => client.maintenance.status(within(DEADLINE));
  private url = ({ address }: Pick<Node, 'address'>, side: 'client' | 'peer') =>
    `http://${address}:${this.ports[side]}`;
}
