import { retiresToo, runSeconds, type Change, type Command, type Outcome } from '../../lambdas/core/command';
import type { ClusterReport, NodeReport, Probe } from '../../lambdas/core/observation';
import { replicates, type Reply } from './etcd';
import { answers, apiReady, type Host, type Seat } from './host';
import type { World } from './world';

/** What the node script would report and do on a host. */

const UNREACHABLE: Probe = { reached: false, why: 'unreachable', detail: 'connection refused' };
const TLS_ERROR: Probe = { reached: false, why: 'error', detail: 'certificate has expired' };
const DONE: Outcome = { status: 'done', detail: '' };
const failed = (detail: string): Outcome => ({ status: 'failed', detail });

function seatAt(world: World, from: Host, cluster: string, address?: string): Seat | undefined {
  if (address !== undefined && world.firewalled) return undefined;
  const host =
    address === undefined ? from : world.hosts.running().find(({ instance }) => instance.address === address);
  const seat = host?.seats.get(cluster);
  return seat && answers(seat.member) ? seat : undefined;
}

function probe({ hosts }: World, seat: Seat | undefined, withLists: boolean): Probe {
  if (!seat) return UNREACHABLE;
  const { etcd, member } = seat;
  const read = etcd.servesRead(member);
  // A member that is cut off or behind lists the members as it last knew them.
  const known =
    member.condition === 'up'
      ? etcd.members
      : etcd.members.filter(({ addedAt }) => addedAt <= member.changedAt);
  const index = hosts.owners.has(member) ? 1000 : 10;
  const lists = withLists && !member.learner;
  return {
    reached: true,
    read,
    status: {
      clusterId: etcd.id,
      memberId: member.id,
      version: member.version,
      leader: replicates(member) ? etcd.leader?.id : undefined,
      term: etcd.term,
      commitIndex: index,
      appliedIndex: member.condition === 'up' ? index : 1,
      learner: member.learner,
    },
    members: lists
      ? known.map(({ id, started, peerHost, learner }) => ({
          id,
          name: started ? peerHost : '',
          peerUrls: [`https://${peerHost}:2380`],
          learner,
        }))
      : undefined,
    alarms: lists && read ? etcd.alarms : undefined,
  };
}

export function report(world: World, host: Host, peers: string[]): NodeReport {
  const { config } = world;
  const expired = world.expiredCertificates.has(host);
  const clusters: Record<string, ClusterReport> = {};
  for (const { name } of config.clusters) {
    const local = expired ? TLS_ERROR : probe(world, seatAt(world, host, name), true);
    let listed = local.reached && local.read;
    clusters[name] = { local, peers: {} };
    for (const address of peers.filter((peer) => peer !== host.instance.address)) {
      const seat = seatAt(world, host, name, address);
      const lists = !listed && seat !== undefined && seat.etcd.servesRead(seat.member);
      clusters[name].peers[address] = expired && seat ? TLS_ERROR : probe(world, seat, lists);
      listed ||= lists;
    }
  }
  return {
    answered: true,
    instanceId: host.instance.id,
    clusters,
    api: config.apiServer.kind === 'none' ? 'none' : apiReady(host) ? 'ready' : 'not-ready',
    installedVersion: host.version,
    endpointAddresses: config.apiEndpoint === undefined ? undefined : world.endpointAddresses,
  };
}

/** One copy of an order arrives. It runs at most once, and only before its expiry by the host's own clock. */
export function receive(world: World, host: Host, order: Command): void {
  const { clock, random, config } = world;
  const { change, expiresAt } = order;
  if (host.orders.has(expiresAt)) return;
  if (clock.now() + host.clockSkew > expiresAt) {
    host.orders.set(expiresAt, { status: 'refused', detail: 'too late' });
    return;
  }
  host.orders.set(expiresAt, 'running');
  world.oracle.orders.started(host, order);

  const longest = runSeconds(change.verb, config) * 1000;
  const slow = change.verb === 'join' || world.faults.strikes('command-slow');
  if (change.verb === 'join') Object.assign(host, { joiningUntil: clock.now() + longest, ranOurJoin: true });
  clock.after(slow ? random.between(Math.min(20_000, longest / 2), longest) : 500, () => {
    world.oracle.orders.ended(order);
    if (!host.on) return;
    host.orders.set(expiresAt, perform(world, host, order));
  });
}

function perform(world: World, host: Host, order: Command): Outcome {
  const { change } = order;
  if (change.verb === 'move-leader' || change.verb === 'remove-member')
    return callEtcd(world, host, order, change);
  if (change.verb === 'join') {
    host.joiningUntil = 0;
    const seats = [...host.seats.values()];
    const joined =
      seats.length === world.hosts.clusters.size &&
      seats.every(({ member }) => member.started && !member.learner);
    if (joined && !world.faults.strikes('command-fails')) return DONE;
    // It may fail only in its last phase, or do nothing and report success.
    if (joined && world.random.chance(0.5)) host.api = 'broken';
    if (host.temper === 'never-joins' && world.random.chance(0.5)) return DONE;
    return failed('joinCommand exited with 1');
  }

  const fails = world.failingVerbs.has(change.verb) || world.faults.strikes('command-fails');
  // A step that fails may have done its harm all the same.
  if (change.verb === 'drain') host.cordoned = true;
  if (change.verb === 'stop-api' && (!fails || world.random.chance(0.5))) host.api = 'stopped';
  if (fails) return failed(`${change.verb} exited with 1`);

  if (change.verb === 'start-api' && host.api === 'stopped') host.api = 'running';
  if (change.verb === 'uncordon') host.cordoned = false;
  if (change.verb === 'retire' || change.verb === 'reset') world.oracle.orders.wiping(host, order);
  if (change.verb === 'reset') world.hosts.wipe(host);
  if (change.verb === 'retire') {
    host.retired = true;
    for (const { etcd, member } of host.seats.values()) if (member.started) etcd.set(member, 'crashed');
  }
  return DONE;
}

function callEtcd(
  world: World,
  host: Host,
  order: Command,
  change: Change & { cluster: string; member: string },
): Outcome {
  const seat = seatAt(world, host, change.cluster, 'through' in change ? change.through : undefined);
  if (!seat || world.expiredCertificates.has(host)) return failed('could not connect');
  if (world.failingVerbs.has(change.verb) || world.refusingMembers.has(change.member))
    return failed('etcd refused');
  const { etcd, member: via } = seat;

  let reply: Reply;
  if (change.verb === 'move-leader') {
    reply = etcd.moveLeader(via, change.member);
  } else {
    const verdict = world.oracle.removals.judge(etcd, change.member, world.oracle.orders.lookBehind(order));
    reply = etcd.remove(via, change.member);
    if (reply === 'ok') verdict();
  }
  if (reply === 'no quorum' || reply.startsWith('request timed out'))
    return { status: 'unknown', detail: reply };
  if (world.faults.strikes('etcd-reply-lost')) return { status: 'unknown', detail: 'the connection broke' };
  if (reply === 'ok' && retiresToo(change)) {
    const stop = perform(world, host, { ...order, change: { verb: 'retire', on: change.on } });
    return { ...DONE, retired: stop.status === 'done' };
  }
  return reply === 'ok' || reply === 'member not found' ? DONE : failed(reply);
}
