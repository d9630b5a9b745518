import type { Command, Outcome } from '../../lambdas/core/command';
import type { Group, Machine, NodeAddress, NodeReport } from '../../lambdas/core/observation';
import type { Lease, Ports } from '../../lambdas/core/ports';
import { apiReady, type Host } from './host';
import { receive, report } from './node-script';
import type { Look } from './oracle/look';
import type { World } from './world';

/** The only errors that a run may end with. Any other is a bug. */
export class InjectedFault extends Error {}

const never = new Promise<never>(() => undefined);
const APPLY_WAIT = 8000;
const MOST_CALLS = 5000;

/** One Lambda invocation's ports, with the faults that can come between it and the world. */
export class Invocation {
  dead = false;
  private frozenUntil = 0;
  private calls = 0;
  /** Its latest look. The oracle excuses what has gone wrong since that began. */
  private look: Look;

  constructor(private readonly world: World) {
    const now = world.clock.now();
    this.look = { since: now, runBeganAt: now, config: world.config, reports: [] };
  }

  ports(): Ports {
    const { world } = this;
    const { clock, autoScaling, table } = world;
    const aws = <T>(name: string, work: () => T) => this.call(name, 'aws-throttles', work);
    const dynamo = <T>(name: string, work: () => Promise<T>) => this.call(name, 'dynamodb-fails', work);
    const guarded = (lease?: Lease): Lease | undefined =>
      lease && {
        stored: lease.stored,
        save: (memory, until) =>
          dynamo('save', () =>
            lease.save(memory, until).then((control) => {
              if (memory.pending) world.oracle.orders.decided(memory.pending.expiresAt, this.look);
              return control;
            }),
          ),
        release: () => dynamo('release', () => lease.release()),
      };

    return {
      clock: {
        now: clock.now,
        sleep: (milliseconds) => clock.sleep(milliseconds).then(() => this.stalled()),
      },
      fleet: {
        groups: () => aws('groups', () => this.groups()),
        machines: (ids) => aws('machines', () => ids.flatMap((id) => this.machine(id))),
        heartbeat: (hook) => aws('heartbeat', () => (autoScaling.heartbeat(hook) ? 'open' : 'ended')),
        complete: (hook, result) =>
          aws('complete', () => {
            const verdict = world.oracle.completions.judge(hook, result, this.look);
            if (!autoScaling.complete(hook, result, 'us')) return 'ended';
            verdict();
            return 'completed';
          }),
        cancelRefresh: (name) =>
          aws('cancelRefresh', () => {
            const refresh = autoScaling.groups.get(name)?.refreshes[0];
            return (
              refresh !== undefined &&
              refresh.endedAt === undefined &&
              Boolean(autoScaling.cancelRefresh(name))
            );
          }),
        hookDefinitions: (name) => aws('hooks', () => autoScaling.groups.get(name)?.hooks ?? []),
        healthyBehindBalancers: ({ instances }) =>
          aws('balancer', () =>
            instances.map(({ id }) => id).filter((id) => this.isBalanced(world.hosts.get(id))),
          ),
      },
      etcd: {
        observe: (nodes, peers) => this.call('observe', undefined, () => this.observe(nodes, peers)),
        apply: (order) => this.call(order.change.verb, undefined, () => this.apply(order)),
      },
      store: {
        read: () => dynamo('read', () => table.read()),
        acquire: (...lease) => dynamo('acquire', () => table.acquire(...lease)).then(guarded),
        offer: (...offer) => dynamo('offer', () => table.offer(...offer)),
        append: (entries) => dynamo('append', () => table.append(entries)),
      },
      telemetry: {
        log: () => undefined,
        metrics: (values) => world.measured(values),
        notify: (subject, message) =>
          aws('notify', () => void world.notifications.push(`${subject}\n${message}`)),
      },
    };
  }

  /** A dead Lambda never comes back, and a frozen one does nothing at all meanwhile. */
  private stalled(): Promise<void> | undefined {
    const { clock } = this.world;
    if (this.dead) return never;
    return this.frozenUntil > clock.now() ? clock.sleep(this.frozenUntil - clock.now()) : undefined;
  }

  private async call<T>(
    name: string,
    fault: 'aws-throttles' | 'dynamodb-fails' | undefined,
    work: () => T,
  ): Promise<Awaited<T>> {
    const { faults, clock, random, onCall } = this.world;
    onCall?.(name, this);
    if (++this.calls > MOST_CALLS) {
      this.world.oracle.violated('Every wait has a bound', `one run made ${MOST_CALLS} calls`);
      this.dead = true;
    }
    if (faults.strikes('lambda-dies')) this.dead = true;
    await this.stalled();
    const down = fault === 'dynamodb-fails' && this.world.tableDown;
    if (down || (fault && faults.strikes(fault))) throw new InjectedFault(`${name} failed`);

    const result = await work();
    if (faults.strikes('lambda-freezes')) this.frozenUntil = clock.now() + random.between(20, 200) * 1000;
    await this.stalled();
    const writes = name === 'complete' || name === 'cancelRefresh' || name === 'append';
    if (writes && faults.strikes('aws-reply-lost')) throw new InjectedFault(`the reply to ${name} was lost`);
    return result;
  }

  private groups(): Group[] {
    const { world } = this;
    this.look = { ...this.look, since: world.clock.now(), reports: [] };
    world.oracle.watch();
    return [...world.autoScaling.groups.values()]
      .filter(({ name }) => world.manages(name))
      .map(({ name, desired, deleting, retains, suspended, targetGroupArns, instances }) => ({
        name,
        desired,
        deleting,
        retains,
        suspended,
        targetGroupArns,
        loadBalancerNames: [],
        instances: instances.map(({ id, state, healthy, zone }) => ({
          id,
          lifecycleState: state,
          healthy,
          zone,
        })),
      }));
  }

  private machine(id: string): Machine[] {
    const machine = this.world.autoScaling.machine(id);
    const hidden = this.world.undescribable.has(id);
    return machine && !hidden && !this.world.faults.strikes('ec2-omits') ? [{ ...machine, aliases: [] }] : [];
  }

  private isBalanced(host: Host): boolean {
    return host.instance.state === 'InService' && apiReady(host) && !this.world.balancerStuck;
  }

  private reachable(host: Host): boolean {
    return host.on && host.agent && !this.world.ssmDown && this.world.clock.now() >= host.bootsAt;
  }

  private async observe(nodes: NodeAddress[], peers: string[]): Promise<NodeReport[]> {
    const { world } = this;
    const { clock, faults } = world;
    const ask = ({ instanceId, shuttingDown }: NodeAddress): NodeReport => {
      const host = world.hosts.get(instanceId);
      if (!this.reachable(host)) return { answered: false, instanceId, detail: 'the agent does not answer' };
      if (shuttingDown && world.random.between(0, 3) === 0)
        return { answered: false, instanceId, detail: 'it was slower than the others' };
      if (faults.strikes('report-garbled'))
        return { answered: false, instanceId, detail: 'its output was cut short' };
      return report(world, host, peers);
    };
    // The nodes need not answer at the same moment.
    const early = faults.strikes('report-slow') ? world.random.between(0, nodes.length) : 0;
    const reports = nodes.slice(0, early).map(ask);
    await clock.sleep(early > 0 ? world.random.between(5, 16) * 1000 : world.setup.ssmMilliseconds);
    world.oracle.watch();
    this.look.reports = [...reports, ...nodes.slice(early).map(ask)];
    return this.look.reports;
  }

  private async apply(order: Command): Promise<Outcome> {
    const { world } = this;
    const { clock, faults, random } = world;
    const host = world.hosts.get(order.change.on.instanceId);
    world.oracle.orders.sent(order, this.look);
    if (!host.on || faults.strikes('command-refused'))
      return { status: 'undelivered', detail: 'InvalidInstanceId' };

    const deliver = (delay: number) => {
      world.oracle.orders.inFlight(order, clock.now() + delay);
      clock.after(delay, () => this.reachable(host) && receive(world, host, order));
    };
    const late = () => random.pick([10, 25, 40, 44, 120, 600]) * 1000;
    const delay = world.commandDelay ?? (faults.strikes('command-late') ? late() : 200);
    if (!faults.strikes('command-hangs')) deliver(delay);
    if (faults.strikes('command-doubled')) deliver(late());

    await clock.sleep(world.setup.ssmMilliseconds);
    if (typeof host.orders.get(order.expiresAt) !== 'object') await clock.sleep(APPLY_WAIT);
    const outcome = host.orders.get(order.expiresAt);
    const heard = typeof outcome === 'object' && this.reachable(host) && !faults.strikes('command-garbled');
    return heard ? outcome : { status: 'unknown', detail: 'no result yet' };
  }
}
