import type { Instance } from '../../lab/aws/auto-scaling';
import type { EtcdModel, ModelMember } from './etcd';
import type { Host } from './host';
import type { World } from './world';

export const isLeaving = ({ state, machine }: Instance): boolean =>
  /^(Terminat|ReplacingRoot|RootVolume|Warmed)/.test(state) ||
  machine === 'shutting-down' ||
  machine === 'terminated';

/**
 * The truth, and how lately it was otherwise. Nobody can act on the present, only on a look, so an action is
 * held to the kindest state of the world since its look began. What we did ourselves is never excused.
 */
export class History {
  /** The last moment at which each of these was so. */
  private readonly healthy = new Map<ModelMember, number>();
  private readonly unhealthy = new Map<ModelMember, number>();
  private readonly leaving = new Map<string, number>();
  private readonly staying = new Map<string, number>();
  private readonly calm = new Map<EtcdModel, number>();
  private readonly wanted = new Map<number, number>();

  constructor(private readonly world: World) {}

  watch(): void {
    const { hosts, clock, autoScaling } = this.world;
    const now = clock.now();
    for (const etcd of hosts.clusters.values()) {
      const commits = etcd.commits();
      let learners = false;
      for (const member of etcd.members) {
        learners ||= member.learner;
        (commits && member.condition === 'up' && !member.learner ? this.healthy : this.unhealthy).set(
          member,
          now,
        );
      }
      if (!learners && etcd.alarms.length === 0) this.calm.set(etcd, now);
    }
    let wanted = 0;
    for (const group of autoScaling.groups.values()) {
      if (this.world.manages(group.name)) wanted += group.desired;
      for (const instance of group.instances)
        (isLeaving(instance) ? this.leaving : this.staying).set(instance.id, now);
    }
    this.wanted.set(wanted, now);
  }

  wasHealthy(member: ModelMember, since: number): boolean {
    return (this.healthy.get(member) ?? 0) >= since;
  }

  stayedHealthy(member: ModelMember, since: number): boolean {
    return this.wasHealthy(member, since) && (this.unhealthy.get(member) ?? 0) < since;
  }

  wasLeaving({ instance }: Host, since: number): boolean {
    return isLeaving(instance) || (this.leaving.get(instance.id) ?? 0) >= since;
  }

  stayedLeaving({ instance }: Host, since: number): boolean {
    // EC2's word on a termination that the group has not noticed can go missing.
    return instance.state !== 'InService' && (this.staying.get(instance.id) ?? 0) < since;
  }

  /** No learner and no alarm. */
  wasCalm(etcd: EtcdModel, since: number): boolean {
    return (this.calm.get(etcd) ?? 0) >= since;
  }

  leastWanted(since: number): number {
    return Math.min(...[...this.wanted].filter(([, at]) => at >= since).map(([wanted]) => wanted));
  }
}
