import { because, whyShort, type Reason } from '../explain';
import { lasted, SECOND } from '../time';
import * as is from '../view';
import type { Cluster, EtcdMember, Instance, View } from '../view';
import type { Breaches } from './clauses';
import { dataKept } from './data';
import { applies } from './exceptions';
import { quorumWithout } from './quorum';
import { joinProblem, lockout, upgradeBlocker } from './versions';

/** Can each cluster, and the API's clients, spare these members of one instance? */
export function* spared(view: View, instance: Instance | undefined, members: EtcdMember[]): Breaches {
  const keep = view.config.identity === 'keep';
  for (const member of members) {
    const cluster = is.clusterOf(view, member);
    if (keep) yield* othersPresent(view, member);
    else if (instance) yield* atStrength(view, instance, member);
    yield* quorumWithout(view, cluster, [member], keep ? instance : undefined);
    const version = upgradeBlocker(view, member);
    if (version) yield ['whole', version];
    yield* calm(cluster);
  }
  // An API server is not ready while its etcd is down, and then etcd is the reason to give first.
  if (instance && is.serviceOf(view, instance) !== is.SERVICE.none) yield* clientsServed(view, instance);
  for (const member of members) yield* dataKept(view, member);
}

function* clientsServed(view: View, instance: Instance): Breaches {
  yield* othersServing(view, instance);
  const joinedFirst = view.config.identity === 'replace' && view.config.order === 'join-first';
  if (joinedFirst && !view.clusters.some((cluster) => shortfall(view, cluster, instance)))
    yield* reachable(view, instance);
}

/** For an instance whose member is gone already: a replacement votes and serves. */
export function* replaced(view: View, instance: Instance): Breaches {
  for (const cluster of view.clusters) {
    const short = shortfall(view, cluster, instance);
    if (short) yield ['replacement', short];
  }
  // Only the replacement. An older node's broken API server may be just what the refresh is on its way to.
  const [newest] = votingBeside(view, instance).filter(is.isStaying).sort(is.newestFirst);
  if (newest && is.serviceOf(view, newest) < is.SERVICE.serving)
    yield ['serving', because.notServing(newest)];
}

/**
 * The voters that count toward the wanted number. Those on standby or outside the managed groups only help to make
 * a quorum. When A, B and C all leave, B and C count while A goes. D, which came for A and is leaving too, does not.
 */
const counted = (cluster: Cluster, leaver: Instance): EtcdMember[] =>
  is.votersOf(cluster).filter((voter) => {
    const { instance } = voter;
    if (!instance || instance === leaver || instance.phase === 'standby') return false;
    return is.isReliable(voter) && !is.cameAndGoes(voter, leaver.record.departure?.since);
  });

function shortfall(view: View, cluster: Cluster, instance: Instance): Reason | undefined {
  const voters = counted(cluster, instance);
  const fresh = voters.filter(({ settled }) => !settled);
  if (voters.length < view.wanted)
    return whyShort(view, cluster, instance, voters.length, joinProblem(view, cluster));
  return voters.length - fresh.length < view.wanted
    ? because.settling(fresh, view.config.settleSeconds)
    : undefined;
}

function* atStrength(view: View, instance: Instance, member: EtcdMember): Breaches {
  const cluster = is.clusterOf(view, member);
  const voters = is.votersOf(cluster);
  const useful = !is.isWrittenOff(view, member) && !member.impairment;
  if (useful && voters.every((voter) => voter.instance?.group?.desired === 0))
    yield ['copies', because.onlyCopy(cluster.name)];
  // When the cluster is handed to voters that we do not manage, no count tells how many there should be.
  if (view.wanted === 0)
    yield* fit(
      view,
      voters.filter((voter) => !voter.instance),
    );

  const short = shortfall(view, cluster, instance);
  if (!short) return;
  yield ['replacement', short];
  if (!applies('remove-first', view, instance) && !applies('proceed', view, instance)) return;
  // Going one below starts only from a whole cluster, which is also what keeps it to one at a time.
  if (counted(cluster, instance).length + Number(is.isHealthy(member)) < view.wanted || voters.length === 1)
    yield ['whole', short];
  yield* fit(view, voters);
  const hopeless = joinProblem(view, cluster) ?? lockout(view, member);
  if (hopeless) yield ['whole', hopeless];
}

/** With `keep` the member stays in the list while it is away, so all the others must be there. */
function* othersPresent(view: View, member: EtcdMember): Breaches {
  const peers = is.peersOf(view, member);
  const away = peers.filter((peer) => is.homesOf(peer).some(({ mayTerminate }) => mayTerminate));
  for (const peer of away) yield ['whole', because.away(peer)];
  yield* fit(
    view,
    peers.filter((peer) => !away.includes(peer)),
  );
}

export function* fit({ config }: View, voters: EtcdMember[]): Breaches {
  for (const voter of voters) if (!is.isHealthy(voter)) yield ['whole', because.unhealthy(voter)];
  const fresh = voters.filter((voter) => is.isHealthy(voter) && !voter.settled);
  if (fresh.length > 0) yield ['whole', because.settling(fresh, config.settleSeconds)];
}

/** A join under way, or an alarm, means that the cluster is in no state for a planned change. */
export function* calm(cluster: Cluster): Breaches {
  for (const member of cluster.members) if (member.learner) yield ['whole', because.learner(member)];
  if (cluster.alarms?.length !== 0) yield ['whole', because.alarm(cluster)];
}

const votingBeside = ({ instances }: View, instance: Instance): Instance[] =>
  instances.filter((other) => other !== instance && other.members.some(is.isReliable));

/** D votes and never serves, and is terminated while A is held for it. D goes first: A would leave two of three. */
function* othersServing(view: View, instance: Instance): Breaches {
  if (instance.answer?.api === 'none') return;
  const others = votingBeside(view, instance);
  const serving = others.filter((other) => is.isServing(view, other));
  for (const other of others) {
    // With the wanted number serving, one that is leaving stands in for nobody, and may itself be waiting for this one.
    if (other.leaving && serving.length >= view.wanted) continue;
    const needed = other.leaving ? is.serviceOf(view, instance) : is.SERVICE.serving;
    if (is.serviceOf(view, other) < needed) yield ['serving', because.notServing(other)];
  }
  if (others.length > 0 && serving.length === 0) yield ['last-api', because.noneServing()];
}

function* reachable(view: View, instance: Instance): Breaches {
  const { config, clusters, observation, now } = view;
  const { apiEndpoint, apiEndpointTtlSeconds: ttl } = config;
  if (apiEndpoint !== undefined) {
    const staying = clusters[0]!.members.filter(
      (member) => !member.instance || is.isStaying(member.instance),
    );
    const given = staying.flatMap(({ record }) => record.inEndpointSince ?? []);
    if (staying.length === 0) yield ['reachable', because.noneStays(view, apiEndpoint)];
    else if (given.length === 0) yield ['reachable', because.notInEndpoint(apiEndpoint)];
    else if (!lasted(Math.min(...given), ttl * SECOND, now))
      yield ['reachable', because.endpointCached(apiEndpoint, ttl)];
  }
  const [newest] = votingBeside(view, instance)
    .filter((other) => is.isStaying(other) && other.phase !== 'standby' && is.isBalanced(other))
    .sort(is.newestFirst);
  if (newest && is.isBalanced(instance) && !observation.balanced?.includes(newest.id))
    yield ['reachable', because.notBalanced(newest)];
}
