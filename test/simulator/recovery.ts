import type { Instance } from '../../lab/aws/auto-scaling';
import type { EtcdModel } from './etcd';
import { isLeaving } from './history';
import type { Host } from './host';
import type { World } from './world';

/** After the faults: what the runbook has an operator do, and what must then come true. */

const minor = (version: string) => Number(version.split('.')[1]);

const managedInstances = (world: World): Instance[] =>
  [...world.autoScaling.groups.values()]
    .filter(({ name }) => world.manages(name))
    .flatMap(({ instances }) => instances);

/** The operator never touches a sound member, and never releases a hook: ending those is the product's job. */
export function followRunbook(world: World): void {
  const { hosts, autoScaling, table, clock } = world;
  const { memory } = table;
  const [main] = hosts.clusters.values();
  const oldest = main?.voters.map(({ version }) => version).sort((a, b) => minor(a) - minor(b))[0];
  if (oldest && !isSoundUpgrade(oldest, hosts.version)) hosts.version = oldest;

  for (const group of autoScaling.groups.values()) {
    if (group.launchTiming === 'after' || group.launchTiming === 'never') group.launchTiming = undefined;
    for (const instance of group.instances) {
      const host = hosts.get(instance.id);
      const hopeless = !isLeaving(instance) && clock.now() > host.bootsAt && isHopeless(world, host, oldest);
      if (hopeless || instance.state === 'Terminating:Retained') {
        // A retained member goes only once the cluster can spare it.
        const seated = [...host.seats].filter(
          ([, { member }]) => !member.removed && hosts.owners.has(member),
        );
        if (!hopeless && host.on && seated.length > 0 && !canSpare(world, host)) {
          for (const [cluster, { member }] of seated)
            world.request({ kind: 'remove-member', cluster, member: member.id });
          continue;
        }
        world.say(`the operator terminates ${instance.id}`);
        autoScaling.terminateInGroup(instance.id);
      }
    }
  }

  for (const [cluster, etcd] of hosts.clusters) {
    if (memory.wait?.code === 'foreign-cluster' && !memory.clusters[cluster]) {
      world.request({ kind: 'adopt', cluster, clusterId: etcd.id });
    }
    for (const member of etcd.members) {
      const host = hosts.owners.get(member)!;
      const lost =
        host.instance.machine === 'terminated' ||
        hosts.get(host.instance.id) !== host ||
        !host.seats.has(cluster);
      const mappedTo = memory.clusters[cluster]?.members[member.id]?.instanceId;
      const ours = mappedTo !== undefined && memory.instances[mappedTo]?.goneAt !== undefined;
      const overdue = clock.now() - host.instance.machineSince > 300_000;
      // Two instances have had its address, and the product rightly will not guess.
      const { wait } = memory;
      const named = wait?.code === 'unmapped-member' && wait.message.includes(member.id);
      const disputed = named && member.condition !== 'up' && clock.now() - wait.since > 1_800_000;
      if ((disputed || (lost && !ours && overdue)) && world.config.identity === 'replace') {
        world.count('ending', 'needed-remove-member');
        world.request({ kind: 'remove-member', cluster, member: member.id });
      }
    }
  }
}

const isSoundUpgrade = (from: string, to: string): boolean =>
  minor(to) === minor(from) || (minor(to) === minor(from) + 1 && from !== '3.5.16');

function isHopeless(world: World, host: Host, oldest: string | undefined): boolean {
  const seats = [...host.seats.values()];
  const keep = world.config.identity === 'keep';
  if (host.instance.machine === 'stopped' || host.api === 'broken') return true;
  if (
    host.temper === 'never-joins' ||
    (!keep &&
      host.temper !== 'joins' &&
      !seats.some(({ etcd, member }) => member.started && world.hosts.owners.has(member) && etcd))
  )
    return true;
  if (keep) return false;
  if (oldest && !isSoundUpgrade(oldest, host.version)) return true;
  const record = world.table.memory.instances[host.instance.id];
  const wait = world.table.memory.wait;
  const named = wait?.code === 'join-incomplete' && wait.instanceId === host.instance.id;
  const partial =
    record?.voted === true &&
    seats.length < world.hosts.clusters.size &&
    world.config.joinCommand !== undefined;
  return (
    named ||
    partial ||
    record?.join?.state === 'abandoned' ||
    host.retired ||
    seats.some(({ member }) => member.removed)
  );
}

function canSpare(world: World, host: Host): boolean {
  return [...host.seats.values()].every(({ etcd, member }) => {
    const others = etcd.voters.filter((voter) => voter !== member && voter.condition === 'up');
    return (
      (world.config.identity === 'keep' && etcd.voters.length === 1) ||
      member.removed ||
      others.length > etcd.voters.length / 2
    );
  });
}

/** Whether a majority of the voters still has its data on a machine that can run it. */
function canRecover(world: World, etcd: EtcdModel): boolean {
  if (world.config.identity === 'keep') return true;
  return (
    etcd.hasQuorum() ||
    etcd.voters.filter(
      (voter) =>
        voter.condition === 'up' ||
        (!voter.started &&
          world.hosts.owners.get(voter)!.on &&
          world.hosts.owners.get(voter)!.temper === 'joins'),
    ).length >
      etcd.voters.length / 2
  );
}

/** How the run has ended, or undefined while something that can end has not. */
export function ending(world: World): string | undefined {
  const { hosts, autoScaling, config } = world;
  const clusters = [...hosts.clusters.values()];
  const instances = managedInstances(world);
  const groups = [...autoScaling.groups.values()].filter(({ name }) => world.manages(name));
  const wanted = groups.reduce((sum, { desired }) => sum + desired, 0);
  if (instances.length === 0 && wanted === 0) return 'groups-emptied';
  if (clusters.some((etcd) => !canRecover(world, etcd))) return 'quorum-lost-to-faults';

  if (
    clusters.some(({ voters }) => voters.length === 1 && voters[0]!.version === '3.4.3') &&
    config.identity === 'replace' &&
    instances.some(({ state }) => world.hosts.running().length > 1 || state !== 'InService')
  )
    return 'etcd-cannot-grow';

  const { wait, pending } = world.table.memory;
  if (pending) return undefined;
  const rightlyHeld = lastingHold(world, instances, wanted);
  if (wait) return rightlyHeld.includes(wait.code) ? `held-${wait.code}` : undefined;

  const present = instances.filter(
    ({ state, machine }) =>
      !(state.startsWith('Warmed:') && !state.endsWith(':Wait') && machine !== 'running'),
  );
  if (present.some(({ state }) => state === 'Terminating:Retained') && rightlyHeld.length > 0)
    return 'retained';
  const quiet = groups.every(({ refreshes, update }) => !update && refreshes.every(({ endedAt }) => endedAt));
  const sound = ({ id, state }: Instance) => {
    const host = hosts.get(id);
    const seats = [...host.seats.values()];
    const votes =
      seats.length === clusters.length &&
      seats.every(({ etcd, member }) => clusters.includes(etcd) && etcd.servesRead(member));
    return state === 'InService' && votes && host.api === 'running' && !host.cordoned;
  };
  const noDead = clusters.every((etcd) => etcd.members.every((member) => etcd.servesRead(member)));
  const whole = quiet && present.length === wanted && present.every(sound);
  return whole && (noDead || (config.identity === 'keep' && wanted < world.setup.groups.length))
    ? 'whole'
    : undefined;
}

/** The reasons for which the product is right to hold for good. */
function lastingHold(world: World, instances: Instance[], wanted: number): string[] {
  const [main] = world.hosts.clusters.values();
  const { config } = world;
  const codes: string[] = [];
  const everOurs = [...world.hosts.owners.values()].some(
    ({ instance, on }) => on && world.manages(instance.group),
  );
  if (
    !main ||
    (!everOurs &&
      main.members.every(
        ({ id, condition }) => condition !== 'up' || !world.table.memory.clusters.main?.members[id],
      )) ||
    instances.every(({ machine }) => machine !== 'running')
  )
    return ['cluster-unseen'];
  if (wanted === 0 && config.identity === 'replace') codes.push('only-copy', 'last-member');
  if (config.identity === 'keep' && main.voters.length < 3 && !config.acceptOutage)
    codes.push('outage-unavoidable');
  if (config.identity === 'keep' && wanted < main.voters.length)
    codes.push('member-away', 'no-quorum', 'cluster-unseen');
  if (instances.some(({ state }) => state === 'ReplacingRootVolume:Wait'))
    codes.push('no-replacement', 'endpoint-stale');
  const versions = [...world.hosts.clusters.values()].flatMap(({ voters }) =>
    voters.map(({ version }) => version),
  );
  const unsound = versions.some((from) =>
    versions.some((to) => minor(to) > minor(from) && !isSoundUpgrade(from, to)),
  );
  if (unsound && config.identity === 'keep') codes.push('version-mismatch');
  return codes;
}
