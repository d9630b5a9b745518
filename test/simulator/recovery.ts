import type { Group, Instance } from '../../lab/aws/auto-scaling';
import type { ReasonCode } from '../../lambdas/core/explain';
import type { EtcdModel, ModelMember } from './etcd';
import { isSoundUpgrade, minor } from './versions';
import type { World } from './world';

/** What must come true once the faults are healed. */

interface Fleet {
  groups: Group[];
  instances: Instance[];
  wanted: number;
}

/** How the run has ended, or undefined while something that can end has not. */
export function ending(world: World): string | undefined {
  const clusters = [...world.hosts.clusters.values()];
  const fleet = managedFleet(world);
  if (fleet.instances.length === 0 && fleet.wanted === 0) return 'groups-emptied';
  if (clusters.some((etcd) => !canRecover(world, etcd) && !isBeingEnded(world, etcd)))
    return 'quorum-lost-to-faults';
  if (clusters.some((etcd) => cannotGrow(world, etcd)) && mustGrow(world, fleet)) return 'etcd-cannot-grow';

  const { wait, pending } = world.table.memory;
  if (pending) return undefined;
  const rightlyHeld = lastingHolds(world, fleet);
  if (wait) return rightlyHeld.some((code) => code === wait.code) ? `held-${wait.code}` : undefined;
  const retains = fleet.instances.some(({ state }) => state === 'Terminating:Retained');
  if (retains && rightlyHeld.length > 0) return 'retained';
  return isWhole(world, fleet) ? 'whole' : undefined;
}

function managedFleet(world: World): Fleet {
  const groups = [...world.autoScaling.groups.values()].filter(({ name }) => world.manages(name));
  return {
    groups,
    instances: groups.flatMap(({ instances }) => instances),
    wanted: groups.reduce((sum, { desired }) => sum + desired, 0),
  };
}

/** Whether a majority of the voters still has its data on a machine that can run it. */
function canRecover({ config, hosts }: World, etcd: EtcdModel): boolean {
  if (config.identity === 'keep' || etcd.hasQuorum()) return true;
  const willStart = (voter: ModelMember) => {
    const { on, temper } = hosts.owners.get(voter)!;
    return !voter.started && on && temper === 'joins';
  };
  return (
    etcd.voters.filter((voter) => voter.condition === 'up' || willStart(voter)).length >
    etcd.voters.length / 2
  );
}

/** We have begun to let a deleted cluster go. That costs quorum by design, and must still finish. */
function isBeingEnded({ counts, autoScaling, hosts }: World, { voters }: EtcdModel): boolean {
  const isDeleted = (voter: ModelMember) =>
    autoScaling.groups.get(hosts.owners.get(voter)!.instance.group)?.deleting ?? true;
  return counts.has('action cluster-ending') && voters.every(isDeleted);
}

/** etcd 3.4.3 promotes no learner beside a single voter. */
const cannotGrow = ({ config }: World, { voters }: EtcdModel): boolean =>
  config.identity === 'replace' && voters.length === 1 && voters[0]!.version === '3.4.3';

const mustGrow = ({ hosts }: World, { instances }: Fleet): boolean =>
  hosts.running().length > 1 || instances.some(({ state }) => state !== 'InService');

const restsInWarmPool = ({ state, machine }: Instance): boolean =>
  state.startsWith('Warmed:') && !state.endsWith(':Wait') && machine !== 'running';

function isWhole(world: World, { groups, instances, wanted }: Fleet): boolean {
  const present = instances.filter((instance) => !restsInWarmPool(instance));
  const rollsAreOver = groups.every(
    ({ refreshes, update }) => !update && refreshes.every(({ endedAt }) => endedAt),
  );
  const noneIsDead = [...world.hosts.clusters.values()].every((etcd) =>
    etcd.members.every((member) => etcd.servesRead(member)),
  );
  const groupsWereEmptied = world.config.identity === 'keep' && wanted < world.setup.groups.length;
  const allServe = present.length === wanted && present.every((instance) => serves(world, instance));
  return rollsAreOver && allServe && (noneIsDead || groupsWereEmptied);
}

function serves({ hosts }: World, { id, state }: Instance): boolean {
  const { seats, api, cordoned } = hosts.get(id);
  const votes = [...hosts.clusters].every(([name, etcd]) => {
    const seat = seats.get(name);
    return seat?.etcd === etcd && etcd.servesRead(seat.member);
  });
  return state === 'InService' && votes && api === 'running' && !cordoned;
}

/** The reasons for which the product is right to hold for good. */
function lastingHolds(world: World, { instances, wanted }: Fleet): ReasonCode[] {
  const { config } = world;
  const [main] = world.hosts.clusters.values();
  const nobodyToAsk = instances.every(({ machine }) => machine !== 'running');
  if (!main || nobodyToAsk || hasMovedAway(world, main)) return ['cluster-unseen'];

  const voters = main.voters.length;
  const codes: ReasonCode[] = [];
  if (config.identity === 'keep') {
    if (voters < 3 && !config.acceptOutage) codes.push('outage-unavoidable');
    if (wanted < voters) codes.push('member-away', 'no-quorum', 'cluster-unseen');
    if (runsUnsoundVersions(world)) codes.push('version-mismatch');
    return codes;
  }
  if (wanted === 0) codes.push('only-copy', 'last-member');
  const noLaunchIsComing = instances.some(({ state }) => state === 'ReplacingRootVolume:Wait');
  const mayProceed = config.whenNoReplacement === 'proceed' && voters > 1;
  if (noLaunchIsComing && !mayProceed) codes.push('no-replacement');
  return codes;
}

/** No host of ours has a member, and none of the members that we know of is up. */
function hasMovedAway(world: World, main: EtcdModel): boolean {
  const known = world.table.memory.clusters.main?.members ?? {};
  const oursRuns = [...world.hosts.owners.values()].some(
    ({ instance, on }) => on && world.manages(instance.group),
  );
  return !oursRuns && !main.members.some(({ id, condition }) => condition === 'up' && id in known);
}

function runsUnsoundVersions({ hosts }: World): boolean {
  const versions = [...hosts.clusters.values()].flatMap(({ voters }) => voters.map(({ version }) => version));
  return versions.some((from) => versions.some((to) => minor(to) > minor(from) && !isSoundUpgrade(from, to)));
}
