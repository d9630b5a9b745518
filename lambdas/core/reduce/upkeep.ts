import type { CleanUpStep, State } from '../state';
import { HOUR, lasted, MINUTE, PATIENCE } from '../time';
import * as is from '../view';
import type { Cluster, EtcdMember, Instance, View } from '../view';
import { setData } from './compared';
import { excuse, progress } from './results';

const TRIES_KEPT = 10 * MINUTE;
/** While etcd cannot be seen, no terminated instance can be cleared. A member of a forgotten one needs an operator. */
const MOST_UNCLEARED = 50;

/** Brings the state in line with what the nodes have just said. */
export function keepUp(state: State, view: View): void {
  const { instances, now, wanted } = view;
  state.lookedAt = now;
  if (wanted > 0) state.ending = undefined;
  state.shortSince = instances.filter(is.isStaying).length < wanted ? (state.shortSince ?? now) : undefined;
  for (const key in state.tries) if (lasted(state.tries[key]!.at, TRIES_KEPT, now)) delete state.tries[key];

  for (const cluster of view.clusters) {
    const record = state.clusters[cluster.name];
    if (!record) continue;
    record.commitIndex = cluster.commitIndex ?? record.commitIndex;
    record.answeredVia = cluster.answeredVia;
    record.lostSince = cluster.lost ? (record.lostSince ?? now) : undefined;
    if (cluster.alarms)
      record.corruptSince = cluster.alarms.some(({ type }) => type === 'CORRUPT')
        ? (record.corruptSince ?? now)
        : undefined;
    const before = record.members;
    record.members = {};
    for (const member of cluster.members) {
      const own = {
        ...member.record,
        data: before[member.id]?.data,
        inEndpointSince: inEndpointSince(view, member),
      };
      setData(state, member, (record.members[member.id] = own), member.record.data, now);
    }
    const versions = new Set(cluster.members.flatMap((member) => member.record.version ?? []));
    if (cluster.quorum)
      record.mixedVersionsSince = versions.size > 1 ? (record.mixedVersionsSince ?? now) : undefined;
  }
  const isWhole = (cluster: Cluster) =>
    cluster.members.length >= wanted && cluster.members.every(is.isHealthy);
  if (lasted(state.repairs?.at, 24 * HOUR, now) && is.allCertain(view) && view.clusters.every(isWhole))
    state.repairs = undefined;
  for (const instance of instances) trackMembership(state, view, instance);

  const idle = instances.filter(
    ({ id, listing }) => !listing && !state.inFlight.some((each) => each.instanceId === id),
  );
  const uncleared = idle.filter((each) => each.gone && isMemberless(view, each)).sort(is.newestFirst);
  for (const { id } of [...idle.filter((each) => isFinished(view, each)), ...uncleared.slice(MOST_UNCLEARED)])
    delete state.instances[id];
}

/** The nodes' resolvers may hold answers of different ages. An address counts once all of them give it. */
function inEndpointSince({ instances, config, now }: View, member: EtcdMember): number | undefined {
  if (config.apiEndpoint === undefined || !is.isHealthy(member)) return undefined;
  const answers = instances.flatMap(({ answer }) =>
    answer?.endpointAddresses ? [answer.endpointAddresses] : [],
  );
  const own = [member.instance?.record.address, ...member.hosts];
  const given =
    answers.length > 0 && answers.every((answer) => answer.some((address) => own.includes(address)));
  return given ? (member.record.inEndpointSince ?? now) : undefined;
}

const isMemberless = (view: View, instance: Instance): boolean =>
  instance.members.length === 0 &&
  !is.membersOf(view).some(({ candidates }) => candidates.includes(instance));

/** What would keep the next instance out as well, so that replacing this one would cure nothing. */
function isKeptOut(view: View, instance: Instance): boolean {
  const { config, clusters, paused } = view;
  // With `keep`, the member of an instance that is gone is the one that it has come for.
  const isObstacle = (member: EtcdMember) =>
    member.instance !== instance &&
    !is.isHealthy(member) &&
    !(config.identity === 'keep' && member.instance?.gone);
  const awaitsUs = config.joinCommand !== undefined && instance.answer && !instance.record.join?.attempts;
  return (
    paused ||
    !is.allCertain(view) ||
    clusters.some(({ alarms, members }) => alarms?.length !== 0 || members.some(isObstacle)) ||
    Boolean(awaitsUs && instance.members.length === 0)
  );
}

function trackMembership(state: State, view: View, instance: Instance): void {
  const { id, members, gone } = instance;
  const record = state.instances[id]!;
  const [voter, serving] = [is.isFullVoter(view, instance), is.isServing(view, instance)];
  if (members.some(is.hasVote)) record.voted = true;
  if (record.voted) record.keptOutAt = undefined;
  else if (view.config.repairMinutes !== undefined && !gone && isKeptOut(view, instance))
    record.keptOutAt = view.now;
  if (voter && serving && !record.served) {
    record.served = true;
    progress(state, record);
  }
  if (instance.answer) record.unready = (record.served && !serving) || undefined;
  const joining = record.join?.state;
  if (voter && joining !== 'running' && (joining !== 'failed' || serving)) record.join = undefined;
  // etcd refuses a join while any voter is out of touch, and that is not this node's fault.
  const sick = (each: EtcdMember) => each.instance !== instance && is.hasVote(each) && !is.isHealthy(each);
  if ((joining === 'running' || joining === 'failed') && is.membersOf(view).some(sick)) excuse(record);

  if (members.length > 0 || !instance.leaving) record.cleanUp = undefined;
  if (members.length > 0 && is.isFenced(view, instance) && is.allCertain(view)) record.fence = undefined;
  if (view.config.identity === 'keep' && gone) record.handover = undefined;
  if (!is.allCertain(view)) return;

  // An instance that is shutting down can still finish a join.
  if (record.termination?.stage === 'confirmed' && instance.stopped)
    record.termination = { ...record.termination, stage: 'outlived', outlivedAt: view.now };
  if (!isMemberless(view, instance) || state.inFlight.some(({ instanceId }) => instanceId === id)) return;
  if (instance.leaving) record.cleanUp ??= cleanUpFor(view, instance);
  record.handover = undefined;
  if (record.termination?.stage === 'outlived') record.termination.stage = 'cleared';
}

function cleanUpFor(view: View, instance: Instance): CleanUpStep[] | undefined {
  const { identity, transport, deleteNode, mode } = view.config;
  const { voted, removed, join, fence } = instance.record;
  // After a join that is merely late, stopping etcd could take out a voter of a few seconds' standing.
  const failedToJoin = join && join.attempts > 0 && join.state !== 'ran';
  if (identity === 'keep' || transport !== 'ssm' || !(voted || removed || failedToJoin)) return undefined;
  // While we only observe, whoever removes a member also cleans up after it.
  if (mode === 'observe' && !removed) return undefined;
  // Something else has removed its member, and left its control plane running.
  const running = voted && !removed && !instance.off ? is.stepsToDo(view, instance) : [];
  return [
    ...running,
    ...(fence ? [] : (['retire'] as const)),
    ...(deleteNode ? (['delete-node'] as const) : []),
  ];
}

/** For an instance that no managed group lists. */
function isFinished(view: View, instance: Instance): boolean {
  const { record, gone, machine } = instance;
  if (record.termination?.stage === 'cleared') return !record.cleanUp?.length;
  if (gone && is.isProvedBlank(view, instance)) return true;
  // EC2 has forgotten it, so nothing will ever confirm its end. Its member now shows as an orphan.
  if (!gone && lasted(record.missingSince, HOUR, view.observation.startedAt)) return true;
  const detached = machine !== undefined && !gone;
  const unlisted = lasted(record.missingSince, PATIENCE, view.observation.startedAt);
  return unlisted && (detached || (isMemberless(view, instance) && is.allCertain(view)));
}
