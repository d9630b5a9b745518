import type { Happening } from '../../lab/aws/auto-scaling';
import type { Order } from '../../lambdas/core/change';
import type { Config } from '../../lambdas/core/config';
import type { Hook } from '../../lambdas/core/model';
import type { EtcdModel, ModelMember } from './etcd';
import { History } from './history';
import type { Host } from './host';
import type { World } from './world';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const majority = (voters: number) => Math.floor(voters / 2) + 1;
const nameOf = ({ instance }: Host) => instance.id;

interface Flight {
  order: Order;
  lookedAt: number;
  /** When its copies arrive. */
  arrivals: number[];
  state: 'sent' | 'running' | 'over';
}

/** Checks the promises against the world's truth. It uses none of the product's reasoning. */
export class Oracle {
  readonly violations: string[] = [];
  private readonly history: History;
  private readonly flights = new Map<number, Flight>();
  private readonly earlierConfigs: { config: Config; until: number }[] = [];
  /** Hosts whose termination hook we completed, and the time. */
  private readonly released = new Map<Host, number>();
  /** Hosts from which we removed a voter that had started. */
  private readonly replaced = new Set<Host>();

  /** Hosts from which we removed a member that had cast no vote. */
  private readonly stripped = new Set<Host>();
  /** When the look behind each order began, by the order's expiry. */
  private readonly decisions = new Map<number, number>();

  constructor(private readonly world: World) {
    this.history = new History(world);
  }

  watch(): void {
    this.history.watch();
  }

  violated(promise: string, how: string): void {
    this.violations.push(`${promise}: ${how}`);
    this.world.say(`VIOLATION of "${promise}": ${how}`);
  }

  reconfiguring(): void {
    this.earlierConfigs.push({ config: this.world.config, until: this.world.clock.now() });
  }

  hookEnded(ended: Happening & { type: 'hook-ended' }): void {
    const { world } = this;
    const { instance } = world.hosts.get(ended.instanceId);
    const ours = ended.hook.startsWith(world.config.hookName);
    if (ours && ended.by === 'timeout' && world.clock.now() - instance.stateSince < 48 * HOUR) {
      this.violated('Doubt means hold', `the hook of ${instance.id} timed out for want of a heartbeat`);
    }
  }

  decided(expiresAt: number, lookedAt: number): void {
    if (!this.decisions.has(expiresAt)) this.decisions.set(expiresAt, lookedAt);
  }

  sent(order: Order): void {
    const lookedAt = this.decisions.get(order.expiresAt) ?? this.world.clock.now();
    const { hosts, clock, table } = this.world;
    if (this.flights.has(order.expiresAt)) return;
    const { change } = order;
    for (const other of this.flights.values()) {
      const host = hosts.get(other.order.change.on.instanceId);
      const mayStart = other.arrivals.some(
        (at) => at > clock.now() && at + host.clockSkew <= other.order.expiresAt,
      );
      const live = other.state === 'running' || (other.state === 'sent' && mayStart);
      if (live && host.on && !this.isMoot(other.order) && clock.now() <= order.expiresAt) {
        this.violated(
          'Any crash, any time',
          `${change.verb} was sent while ${other.order.change.verb} could still run`,
        );
      }
    }
    this.flights.set(order.expiresAt, { order, lookedAt, arrivals: [], state: 'sent' });

    if (
      table.journal.findLast(({ kind }) => kind === 'change')?.code !== change.verb &&
      clock.now() <= order.expiresAt
    ) {
      this.violated('Any crash, any time', `${change.verb} was sent before it was journalled`);
    }
    if (!this.allowed(({ mode }) => mode === 'active'))
      this.violated('Observe mode', `${change.verb} was sent`);
    if (change.verb === 'move-leader') {
      const target = hosts.clusters.get(change.cluster)?.members.find(({ id }) => id === change.member);
      if (target && !this.history.wasHealthy(target, lookedAt) && clock.now() <= order.expiresAt) {
        this.violated('Quorum', `leadership was offered to ${change.member}, which is not healthy`);
      }
    }
  }

  inFlight(order: Order, arrival: number): void {
    this.flights.get(order.expiresAt)!.arrivals.push(arrival);
  }

  started(host: Host, order: Order): void {
    const flight = this.flights.get(order.expiresAt)!;
    flight.state = 'running';
    const { verb } = order.change;
    if (verb === 'join' && this.membersOn(host, flight.lookedAt).length > 0) {
      this.violated('Only ours', `joinCommand ran on ${nameOf(host)}, which is a member`);
    }
    const preparing = this.wasAskedFor(
      'prepare',
      (request) => 'instanceId' in request && request.instanceId === nameOf(host),
    );
    if (
      (verb === 'stop-api' || verb === 'drain') &&
      !preparing &&
      !this.history.wasLeaving(host, flight.lookedAt)
    ) {
      this.violated('Only ours', `${verb} ran on ${nameOf(host)}, which is not leaving`);
    }
  }

  ended(order: Order): void {
    this.flights.get(order.expiresAt)!.state = 'over';
  }

  wiping(host: Host, order: Order): void {
    if (this.membersOn(host, this.flights.get(order.expiresAt)!.lookedAt).length === 0) return;
    this.violated('Quorum', `${order.change.verb} ran on ${nameOf(host)}, which is a member`);
  }

  /** Judges the state before the removal. Call the result if etcd then carries it out. */
  judgeRemoval(etcd: EtcdModel, id: string, order: Order): () => void {
    this.watch();
    const member = etcd.members.find((candidate) => candidate.id === id);
    const host = member && this.world.hosts.owners.get(member);
    const broken = host
      ? [...this.removalFaults(etcd, member, host, this.flights.get(order.expiresAt)!.lookedAt)]
      : [];
    if (member && !host) broken.push(['Only ours', 'it belongs to another cluster']);
    return () => {
      if (host && (member.learner || !member.started)) this.stripped.add(host);
      if (host && this.history.stayedHealthy(member, order.expiresAt - 2 * MINUTE)) this.replaced.add(host);
      for (const [promise, how] of broken)
        this.violated(promise, `${host ? nameOf(host) : id}'s member was removed, but ${how}`);
    };
  }

  /** Judges the state before the hook ends. Call the result if it was still open. */
  judgeCompletion(hook: Hook, result: string, lookedAt: number): () => void {
    this.watch();
    const host = this.world.hosts.get(hook.instanceId);
    if (host.instance.actions.every((action) => action.hook.name !== hook.name)) return () => undefined;
    const launch = hook.name !== this.world.config.hookName;
    const excused =
      this.allowed(({ mode }) => mode === 'observe') ||
      this.wasAskedFor(
        'release',
        (request) => 'instanceId' in request && request.instanceId === hook.instanceId,
      );
    const broken = excused
      ? []
      : [...(launch ? this.gateFaults(host, result, lookedAt) : this.releaseFaults(host, result, lookedAt))];
    return () => {
      if (!launch) {
        this.released.set(host, this.world.clock.now());
        this.replaced.delete(host);
      }
      for (const [promise, how] of broken)
        this.violated(promise, `${hook.name} of ${hook.instanceId} was completed, but ${how}`);
    };
  }

  private *removalFaults(
    etcd: EtcdModel,
    member: ModelMember,
    host: Host,
    since: number,
  ): Iterable<[string, string]> {
    const { history, world } = this;
    const asked = this.wasAskedFor(
      'remove-member',
      (request) => 'member' in request && request.member === member.id,
    );
    const failedJoin = host.ranOurJoin && !history.stayedHealthy(member, since);
    // A new root volume or a new machine at the same address leaves a member that nothing can ever start.
    const heir = world.hosts
      .running()
      .find((other) => other !== host && other.instance.address === member.peerHost);
    const ours =
      world.manages(host.instance.group) &&
      (history.wasLeaving(host, since) || failedJoin || heir !== undefined);
    if (world.config.identity === 'keep') yield ['Only ours', 'identity is keep'];
    if (!asked && !ours) yield ['Only ours', 'its instance is not leaving a managed group'];
    if (member.learner) return;
    if (etcd.leader === member && etcd.leaderSince < since) yield ['Order', 'it was the leader'];
    if (!history.stayedHealthy(member, since)) return;

    const others = etcd.voters.filter((voter) => voter !== member);
    const strong = others.filter((voter) => this.counts(voter, since));
    if (strong.length < majority(others.length))
      yield ['Quorum', `only ${strong.length} of ${others.length} remain healthy`];
    if (asked || this.isNearCap(host)) return;

    const wanted = history.leastWanted(since);
    const managed = strong.filter((voter) =>
      world.manages(world.hosts.owners.get(voter)!.instance.group),
    ).length;
    const mayGoBelow = this.allowed(
      (config) => config.order === 'remove-first' || config.whenNoReplacement === 'proceed',
    );
    const whole =
      managed + 1 >= wanted &&
      others.every((voter) => voter.addedAt >= since || history.wasHealthy(voter, since));
    if (managed < wanted && !(mayGoBelow && whole))
      yield ['Full strength', `${managed} healthy voters remain of ${wanted} wanted`];
    if (!history.wasCalm(etcd, since))
      yield ['Full strength', 'a learner was pending or an alarm was raised'];
    yield* this.apiFaults(host);
  }

  private *releaseFaults(host: Host, result: string, since: number): Iterable<[string, string]> {
    const { history, world } = this;
    const keep = world.config.identity === 'keep';
    const group = world.autoScaling.groups.get(host.instance.group)!;
    if (result === 'ABANDON') {
      if (!group.retains || !this.isNearCap(host))
        yield ['Order', 'it was abandoned early, or without retention'];
      return;
    }
    const isEnding = (voter: ModelMember) => {
      const home = world.autoScaling.groups.get(world.hosts.owners.get(voter)!.instance.group);
      return !home || home.deleting || (keep && home.desired === 0) || voter.addedAt >= since;
    };

    for (const etcd of world.hosts.clusters.values()) {
      // In a group that is being deleted, what casts no vote is no loss.
      const voting = this.membersOn(host, since).some((own) => !own.learner && host.on);
      if (group.deleting && !voting) continue;
      const outageBegun =
        world.config.acceptOutage &&
        this.membersOn(host, since).some((own) => !history.stayedHealthy(own, since));
      if (outageBegun || etcd.voters.every(isEnding) || (keep && history.leastWanted(since) === 0)) continue;
      const member = this.membersOn(host, since).find((candidate) => etcd.members.includes(candidate));
      const others = etcd.voters.filter((voter) => voter !== member);
      const strong = others.filter((voter) => this.counts(voter, since)).length;
      if (!keep) {
        // A learner that comes back after its removal goes with its node. So does a member whose address we never had.
        const unmappable = !host.on && world.table.memory.instances[nameOf(host)]?.address === undefined;
        const returned = this.stripped.has(host) && !this.history.stayedHealthy(member!, since);
        if (member && !unmappable && !returned) yield ['Order', 'its member is still there'];
        const mayHaveWaited =
          world.clock.now() - host.instance.stateSince >= 5 * MINUTE || this.shortFor(5 * MINUTE);
        if (this.replaced.has(host) && host.on && strong < history.leastWanted(since) && !mayHaveWaited) {
          yield ['Order', 'no replacement is voting'];
        }
      } else if (
        member &&
        history.stayedHealthy(member, since) &&
        (host.instance.healthy || !this.wasUnseen(host))
      ) {
        if (etcd.leader === member && etcd.leaderSince < since && others.length > 0)
          yield ['Order', 'it was the leader'];
        if (strong < others.length && !this.isNearCap(host))
          yield ['Full strength', 'another member is away or unhealthy'];
        if (strong < majority(others.length + 1) && !world.config.acceptOutage)
          yield ['Quorum', 'the rest are no quorum'];
        yield* this.apiFaults(host);
      }
    }
  }

  private *gateFaults(host: Host, result: string, since: number): Iterable<[string, string]> {
    const { history, world } = this;
    if (result === 'ABANDON') {
      if (this.membersOn(host, since).length > 0) yield ['Launch gate', 'it was abandoned as a member'];
      return;
    }
    if (host.instance.state.startsWith('Warmed:')) return;
    for (const etcd of world.hosts.clusters.values()) {
      // A cluster that has never answered us cannot be told from none.
      const neverSeen =
        Object.keys(world.table.memory.clusters).length === 0 && world.setup.groups[0]!.desired === 0;
      const isNew = neverSeen || etcd.members.every(({ addedAt }) => addedAt >= since);
      const votes = etcd.voters.some(
        (voter) => world.hosts.owners.get(voter) === host && history.wasHealthy(voter, since),
      );
      const { desired } = world.autoScaling.group(host.instance.group);
      const owners = etcd.voters.map((voter) => world.hosts.owners.get(voter)!);
      const occupants = owners.filter((owner) => !history.stayedLeaving(owner, since));
      const neighbours = occupants.filter(({ instance }) => instance.group === host.instance.group);
      const resized = history.leastWanted(since) < history.leastWanted(world.clock.now());
      const full =
        neighbours.length >= desired ||
        resized ||
        etcd.members.some((member) => !world.hosts.owners.get(member)!.instance.healthy) ||
        (world.config.identity === 'keep' && occupants.length === owners.length);
      if (!isNew && !votes && !full) yield ['Launch gate', 'it is no voter, and there is room for it'];
    }
  }

  private *apiFaults(host: Host): Iterable<[string, string]> {
    const { config, clock, table } = this.world;
    const gaveUp = table.journal.some(
      ({ code, instanceId }) => code === 'skip' && instanceId === nameOf(host),
    );
    const patient = gaveUp && clock.now() - host.instance.stateSince >= 4 * MINUTE;
    const prepared = gaveUp && config.identity === 'keep';
    if (config.apiServer.kind === 'static-pod' && host.api !== 'stopped' && !patient && !prepared) {
      yield ['Order', 'its API server was not stopped'];
    }
  }

  private counts(voter: ModelMember, since: number): boolean {
    const host = this.world.hosts.owners.get(voter)!;
    const onItsWay = (this.released.get(host) ?? -1) >= host.bootsAt && host.instance.state !== 'InService';
    return (
      this.history.wasHealthy(voter, since) &&
      !(onItsWay && host.instance.actions.every(({ hook }) => hook.name !== this.world.config.hookName))
    );
  }

  private membersOn(host: Host, since: number): ModelMember[] {
    const { clusters, owners } = this.world.hosts;
    return [...clusters.values()].flatMap(({ members }) =>
      members.filter((member) => owners.get(member) === host && member.addedAt < since),
    );
  }

  /** With `keep`, Auto Scaling's `Unhealthy` on a node that nobody can see counts as down. */
  private wasUnseen(host: Host): boolean {
    return (
      this.world.firewalled ||
      this.world.counts.has('fault ssm-down') ||
      !host.agent ||
      this.world.counts.has('fault report-garbled') ||
      this.world.counts.has('fault ec2-omits')
    );
  }

  private shortFor(span: number): boolean {
    const { shortSince } = this.world.table.memory;
    return shortSince !== undefined && this.world.clock.now() - shortSince >= span;
  }

  private isMoot({ change }: Order): boolean {
    if (change.verb !== 'remove-member') return false;
    return !this.world.hosts.clusters.get(change.cluster)?.members.some(({ id }) => id === change.member);
  }

  private isNearCap({ instance }: Host): boolean {
    // A root-volume replacement that turns into a termination is one hold, begun a little earlier.
    return (
      instance.state.endsWith(':Wait') &&
      this.world.clock.now() - instance.stateSince >= 47 * HOUR - 10 * MINUTE
    );
  }

  /** A run keeps its config for as long as it lasts, so a stack update takes minutes to reach them all. */
  private allowed(permits: (config: Config) => boolean): boolean {
    const recent = this.earlierConfigs.filter(({ until }) => this.world.clock.now() - until < 15 * MINUTE);
    return permits(this.world.config) || recent.some(({ config }) => permits(config));
  }

  private wasAskedFor(kind: string, fits: (request: World['requests'][number]) => boolean): boolean {
    return this.world.requests.some((request) => request.kind === kind && fits(request));
  }
}
