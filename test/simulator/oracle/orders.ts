import type { Command } from '../../../lambdas/core/command';
import type { Host } from '../host';
import type { World } from '../world';
import type { Look } from './look';
import type { Breaches, Truth } from './truth';

interface Flight {
  order: Command;
  /** When its copies arrive. */
  arrivals: number[];
  state: 'sent' | 'running' | 'over';
}

/** Judges each order to a node: when it is sent, and when it runs. An order's expiry is its name. */
export class Orders {
  private readonly flights = new Map<number, Flight>();
  private readonly looks = new Map<number, Look>();

  constructor(
    private readonly world: World,
    private readonly truth: Truth,
  ) {}

  /** A later run may send the order again, but it rests on the look of the run that first stored it. */
  decided(expiresAt: number, look: Look): void {
    if (!this.looks.has(expiresAt)) this.looks.set(expiresAt, look);
  }

  lookBehind({ expiresAt }: Command): Look {
    return this.looks.get(expiresAt)!;
  }

  sent(order: Command, sender: Look): void {
    const { oracle, clock } = this.world;
    if (sender.config.mode === 'observe') oracle.violated('Observe mode', `${order.change.verb} was sent`);
    if (this.flights.has(order.expiresAt)) return;
    this.decided(order.expiresAt, sender);
    // A Lambda that was frozen may send an order long after its time. No node runs that.
    if (this.isInTime(order, clock.now())) {
      for (const [promise, how] of this.sendingBreaches(order)) oracle.violated(promise, how);
    }
    this.flights.set(order.expiresAt, { order, arrivals: [], state: 'sent' });
  }

  inFlight(order: Command, arrival: number): void {
    this.flights.get(order.expiresAt)!.arrivals.push(arrival);
  }

  started(host: Host, order: Command): void {
    this.flights.get(order.expiresAt)!.state = 'running';
    const { oracle } = this.world;
    const { history } = this.truth;
    const { since, runBeganAt } = this.lookBehind(order);
    const { verb } = order.change;
    const { id } = host.instance;
    if (verb === 'join' && this.truth.membersOn(host, since).length > 0)
      oracle.violated('Only ours', `joinCommand ran on ${id}, which is a member`);
    if (verb !== 'stop-api' && verb !== 'drain') return;
    if (!history.wasLeaving(host, since) && !history.wasAskedFor('prepare', id, runBeganAt))
      oracle.violated('Only ours', `${verb} ran on ${id}, which is not leaving`);
  }

  ended(order: Command): void {
    this.flights.get(order.expiresAt)!.state = 'over';
  }

  wiping(host: Host, order: Command): void {
    if (this.truth.membersOn(host, this.lookBehind(order).since).length === 0) return;
    this.world.oracle.violated(
      'Quorum',
      `${order.change.verb} ran on ${host.instance.id}, which is a member`,
    );
  }

  private *sendingBreaches(order: Command): Breaches {
    const { change } = order;
    for (const other of this.flights.values()) {
      if (this.couldStillAct(other))
        yield [
          'Any crash, any time',
          `${change.verb} was sent while ${other.order.change.verb} could still run`,
        ];
    }
    if (this.world.table.journal.findLast(({ kind }) => kind === 'change')?.code !== change.verb)
      yield ['Any crash, any time', `${change.verb} was sent before it was journalled`];
    if (change.verb !== 'move-leader') return;
    const target = this.memberNamedBy(change);
    if (target && !this.truth.history.wasHealthy(target, this.lookBehind(order).since))
      yield ['Quorum', `leadership was offered to ${change.member}, which is not healthy`];
  }

  private couldStillAct({ order, state, arrivals }: Flight): boolean {
    const { hosts, clock } = this.world;
    const { change } = order;
    const onItsWay = state === 'sent' && arrivals.some((at) => at > clock.now() && this.isInTime(order, at));
    // A member id is never used again.
    const moot = change.verb === 'remove-member' && !this.memberNamedBy(change);
    return (state === 'running' || onItsWay) && hosts.get(change.on.instanceId).on && !moot;
  }

  /** By the clock of the node that is to run it. */
  private isInTime({ change, expiresAt }: Command, at: number): boolean {
    return at + this.world.hosts.get(change.on.instanceId).clockSkew <= expiresAt;
  }

  private memberNamedBy({ cluster, member }: { cluster: string; member: string }) {
    return this.world.hosts.clusters.get(cluster)?.members.find(({ id }) => id === member);
  }
}
