import type { Happening } from '../../../lab/aws/auto-scaling';
import type { Hook } from '../../../lambdas/core/observation';
import { HOUR } from '../../../lambdas/core/time';
import type { EtcdModel, ModelMember } from '../etcd';
import { isGone, type Host } from '../host';
import type { World } from '../world';
import { gateBreaches } from './gate';
import { wasHeard, type Look } from './look';
import { majority, type Breaches, type Truth } from './truth';

/** Judges the end of each of our hooks. */
export class Completions {
  constructor(
    private readonly world: World,
    private readonly truth: Truth,
  ) {}

  hookEnded(ended: Happening & { type: 'hook-ended' }): void {
    const { hosts, config, clock, oracle } = this.world;
    const { instance } = hosts.get(ended.instanceId);
    const ours = ended.hook.startsWith(config.hookName);
    if (ours && ended.by === 'timeout' && clock.now() - instance.stateSince < 48 * HOUR)
      oracle.violated('Doubt means hold', `the hook of ${instance.id} timed out for want of a heartbeat`);
  }

  /** Judges the state before the hook ends. Call the result if it was still open. */
  judge({ name, instanceId }: Hook, result: string, look: Look): () => void {
    const { world, truth } = this;
    world.oracle.watch();
    const host = world.hosts.get(instanceId);
    if (host.instance.actions.every(({ hook }) => hook.name !== name)) return () => undefined;

    const launch = name !== look.config.hookName;
    const excused =
      look.config.mode === 'observe' || truth.history.wasAskedFor('release', instanceId, look.runBeganAt);
    const found = launch ? gateBreaches(world, truth, host, result, look) : this.breaches(host, result, look);
    const breaches = excused ? [] : [...found];
    return () => {
      if (!launch) {
        truth.released.set(host, world.clock.now());
        truth.lostAVoter.delete(host);
      }
      for (const [promise, how] of breaches)
        world.oracle.violated(promise, `${name} of ${instanceId} was completed, but ${how}`);
    };
  }

  private *breaches(host: Host, result: string, look: Look): Breaches {
    const { world, truth } = this;
    if (result === 'ABANDON') {
      if (!world.autoScaling.group(host.instance.group).retains || !truth.isNearCap(host))
        yield ['Order', 'it was abandoned early, or without retention'];
      return;
    }
    for (const etcd of world.hosts.clusters.values()) {
      if (this.isEnding(etcd, look)) continue;
      const member = truth.membersOn(host, look.since).find((own) => etcd.members.includes(own));
      if (look.config.identity === 'replace') yield* this.replaceBreaches(etcd, host, member, look);
      else if (member) yield* this.keepBreaches(etcd, host, member, look);
    }
  }

  /** The operator is taking the whole cluster down. */
  private isEnding(etcd: EtcdModel, { since, config }: Look): boolean {
    const { truth } = this;
    if (config.identity === 'keep' && truth.history.leastWanted(since) === 0) return true;
    return etcd.voters.every((voter) => {
      const home = this.world.autoScaling.groups.get(truth.ownerOf(voter).instance.group);
      return (
        !home || home.deleting || (config.identity === 'keep' && home.desired === 0) || voter.addedAt >= since
      );
    });
  }

  private *replaceBreaches(
    etcd: EtcdModel,
    host: Host,
    member: ModelMember | undefined,
    look: Look,
  ): Breaches {
    const { truth } = this;
    const { since } = look;
    if (member && !this.mayOutliveItsHook(member, host, look)) yield ['Order', 'its member is still there'];

    const strong = etcd.voters.filter((voter) => voter !== member && truth.canCountOn(voter, since)).length;
    const due = truth.lostAVoter.has(host) && strong < truth.history.leastWanted(since);
    // Such a hook protects nothing, and may be what delays the launch.
    const inTheWay = isGone(host.instance) ? truth.history.wasShort(since) : truth.noneLaunched(look);
    if (due && !inTheWay) yield ['Order', 'no replacement is voting'];
  }

  private mayOutliveItsHook(member: ModelMember, host: Host, { since }: Look): boolean {
    const { instance } = host;
    // Removing it again and again would starve the hook.
    const keepsRejoining = this.truth.lostAJoiner.has(host) && this.truth.history.wasJoining(member, since);
    // EC2 gives no address for a terminated instance, so no wait would ever map its member.
    const unmappable =
      isGone(instance) && this.world.table.memory.instances[instance.id]?.address === undefined;
    return keepsRejoining || unmappable;
  }

  private *keepBreaches(etcd: EtcdModel, host: Host, member: ModelMember, look: Look): Breaches {
    const { truth } = this;
    const { since, config } = look;
    const { instance } = host;
    const hasStopped = (own: ModelMember) => !truth.history.keptVoting(own, since);
    const countsAsDown = !instance.healthy && !wasHeard(look, instance.id, member.id);
    const others = etcd.voters.filter((voter) => voter !== member);
    const outageBegun =
      config.acceptOutage && others.length === 0 && truth.membersOn(host, since).some(hasStopped);
    if (hasStopped(member) || countsAsDown || outageBegun) return;

    const strong = others.filter((voter) => truth.canCountOn(voter, since)).length;
    const outageAccepted = config.acceptOutage && strong === others.length;
    if (etcd.leader === member && etcd.leaderSince < since && others.length > 0)
      yield ['Order', 'it was the leader'];
    if (strong < others.length && !truth.isNearCap(host))
      yield ['Full strength', 'another member is away or unhealthy'];
    if (strong < majority(others.length + 1) && !outageAccepted) yield ['Quorum', 'the rest are no quorum'];
    yield* truth.apiBreaches(host, look);
  }
}
