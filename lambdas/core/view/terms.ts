import { HOLD_CAP_SECONDS } from '../metrics';
import type { Step } from '../state';
import { HOUR, lasted, PATIENCE, SECOND } from '../time';
import type { Cluster, EtcdMember, Instance, View } from './types';

/** The terms in which the rules and the gate speak of a view. */

export const majority = (voters: number): number => Math.floor(voters / 2) + 1;

export const instanceOf = ({ instances }: View, id: string | undefined): Instance | undefined =>
  instances.find((instance) => instance.id === id);

export const membersOf = ({ clusters }: View): EtcdMember[] => clusters.flatMap(({ members }) => members);

export const votersOf = ({ members }: Cluster): EtcdMember[] => members.filter(({ learner }) => !learner);

export const clusterOf = ({ clusters }: View, member: EtcdMember): Cluster =>
  clusters.find(({ name }) => name === member.cluster)!;

/** The other voters of a member's cluster. */
export const peersOf = (view: View, member: EtcdMember): EtcdMember[] =>
  votersOf(clusterOf(view, member)).filter((voter) => voter !== member);

/** Its member list is backed by quorum, and did not change during the observation. */
export const isCertain = ({ quorum, changing }: Pick<Cluster, 'quorum' | 'changing'>): boolean =>
  quorum && !changing;

/** With a mistyped `presentIf` there is no cluster at all, and then nothing is known. */
export const allCertain = ({ clusters }: View): boolean => clusters.length > 0 && clusters.every(isCertain);

/** A learner casts no vote, and neither does a voter that was added and never started. */
export const hasVote = ({ started, learner }: EtcdMember): boolean => started && !learner;

export const isHealthy = ({ health }: EtcdMember): boolean => health === 'healthy';

/** Its instance, or those that it may be on. C is let go and joins in its last seconds: that member is only perhaps C's. */
export const homesOf = ({ instance, candidates }: EtcdMember): Instance[] =>
  instance ? [instance] : candidates;

/** Healthy, and sure to stay. One that we hold qualifies: it goes only when we say so. */
export const isReliable = (member: EtcdMember): boolean =>
  isHealthy(member) && !homesOf(member).some(({ mayTerminate }) => mayTerminate);

/** It joined after that time, and its instance is leaving too. */
export const cameAndGoes = ({ instance, record }: EtcdMember, since = Infinity): boolean =>
  instance?.leaving === true && (record.seenAt ?? 0) > since;

/**
 * A comparison of hashes is complete without a member that is impaired, whose database may be unreadable. But when
 * B and C flap, or CORRUPT alarms name them, it may be A that is damaged, and A alone would be compared with nobody.
 */
export function mustHash(members: EtcdMember[]): EtcdMember[] {
  const serving = members.filter(({ serves }) => serves);
  const sound = serving.filter(({ impairment }) => !impairment);
  return sound.length > 1 ? sound : serving.filter(({ impairment }) => impairment !== 'diverged');
}

/** It does the cluster no good, and makes etcd refuse every join. */
export const isDeadWeight = (member: EtcdMember): boolean =>
  member.health === 'down' || !hasVote(member) || member.instance?.gone === true;

export const leads = (view: View, member: EtcdMember): boolean =>
  member.namedLeader || clusterOf(view, member).leader === member;

export const isStaying = ({ leaving, mayTerminate }: Instance): boolean => !leaving && !mayTerminate;

/** Instances that are meant to become voters and are not yet. */
export const joining = ({ instances }: View): Instance[] =>
  instances.filter((each) => isStaying(each) && each.phase !== 'standby' && !each.members.some(hasVote));

export const isFullVoter = ({ clusters }: View, { members }: Instance): boolean =>
  clusters.length > 0 &&
  clusters.every(({ name }) => members.some((own) => own.cluster === name && isHealthy(own)));

/** Its API server is known to be ready, or it has none. */
export const isServing = ({ config }: View, { answer }: Instance): boolean =>
  config.apiServer.kind === 'none' || answer?.api === 'ready' || answer?.api === 'none';

/** What an instance's API server is worth. One that we have `stopped` would serve again if we called that off. */
export const SERVICE = { none: 0, unknown: 1, stopped: 2, serving: 3 };

export function serviceOf(view: View, instance: Instance): number {
  const { answer, record, off } = instance;
  if (off) return SERVICE.none;
  if (isServing(view, instance)) return SERVICE.serving;
  // The first release did not store whether it was serving.
  if (record.handover?.wasServing ?? record.handover?.steps['stop-api']?.state === 'done')
    return SERVICE.stopped;
  // A silent SSM agent takes nothing from an API server that we last saw ready.
  if (!answer) return record.served && !record.unready ? SERVICE.serving : SERVICE.unknown;
  return answer.api === 'unknown' ? SERVICE.unknown : SERVICE.none;
}

export const isBalanced = ({ group }: Instance): boolean =>
  group !== undefined && group.targetGroupArns.length + group.loadBalancerNames.length > 0;

export const newestFirst = (a?: Instance, b?: Instance): number =>
  (b?.record.launchedAt ?? 0) - (a?.record.launchedAt ?? 0);

export const isNearCap = ({ now }: View, { record }: Instance): boolean =>
  lasted(record.departure?.hook?.since, HOLD_CAP_SECONDS * SECOND - HOUR, now);

export const noneLaunches = ({ state, now }: View): boolean => lasted(state.shortSince, PATIENCE, now);

/** Abandoning its hook keeps it as it is. In a root-volume replacement it would wipe its disk. */
export const isRetainable = ({ group, listing }: Instance): boolean =>
  group?.retains === true && listing?.lifecycleState === 'Terminating:Wait';

/** It was kept from joining before this observation began, so a member of its would be in this one's list. */
export const isFenced = ({ observation }: View, { record: { fence } }: Instance): boolean =>
  fence !== undefined && fence.at <= observation.startedAt;

/**
 * Beside one voter, a plain etcd service is not fenced. Its user data may add a voter and then start the unit, and
 * with the unit kept from starting that would be one voter of two.
 */
export function canFence({ config, clusters }: View): boolean {
  const { identity, transport, etcdService, apiServer } = config;
  const plain = etcdService.manifests.length === 0 && apiServer.kind !== 'with-etcd';
  return (
    identity === 'replace' &&
    transport === 'ssm' &&
    !(plain && clusters.some((each) => votersOf(each).length === 1))
  );
}

export const isProvedBlank = (view: View, instance: Instance): boolean =>
  isFenced(view, instance) && instance.record.fence!.blank && instance.members.length === 0;

/** It could yet become a voter by itself. A removed etcd stays out, but a removed k3s restarts and joins again. */
export function mayJoin(view: View, instance: Instance, cluster: Cluster): boolean {
  const { identity, apiServer } = view.config;
  const { voted, served } = instance.record;
  if (identity === 'keep' || instance.stopped || isFenced(view, instance)) return false;
  if ([...votersOf(cluster), ...cluster.foreign].some((each) => each.instance === instance)) return false;
  // Having voted in one cluster, it may have yet to join the other.
  return !(view.clusters.length > 1 ? served : voted) || apiServer.kind === 'with-etcd';
}

export const removalRequest = ({ requests }: View, { cluster, id }: EtcdMember) =>
  requests.find(
    (asked) => asked.kind === 'remove-member' && asked.cluster === cluster && asked.member === id,
  );

/** An operator has asked for its removal, and it does not answer, or is sick and leaving. */
export const isGivenUp = (view: View, member: EtcdMember): boolean =>
  (member.routes.length === 0 || (!isHealthy(member) && member.instance?.leaving === true)) &&
  removalRequest(view, member) !== undefined;

export const isWrittenOff = (view: View, member: EtcdMember): boolean =>
  isDeadWeight(member) || isGivenUp(view, member);

export const askedForFirst = (view: View, { members }: Instance): EtcdMember[] =>
  members.toSorted((a, b) => Number(!removalRequest(view, a)) - Number(!removalRequest(view, b)));

/** The steps that take an instance out of service while its member still votes. */
export function outOfServiceSteps({ config }: Pick<View, 'config'>): ('drain' | 'stop-api')[] {
  // Stopping an API server that shares etcd's process is losing a voter, so that one stops after the removal.
  const separate = config.apiServer.kind === 'static-pod' || config.apiServer.kind === 'unit';
  return (['drain', 'stop-api'] as const).filter((step) =>
    step === 'drain' ? config.drain : separate && config.transport === 'ssm',
  );
}

/** Once a handover is called off, its undoing may have begun, so nothing of it counts as done. */
const stateOf = ({ record: { handover } }: Instance, step: Step) =>
  handover?.stage.is === 'called-off' ? undefined : handover?.steps[step]?.state;

/** The steps out of service that have not been done. A drain that ran out of time has had its chance. */
export const stepsLeft = (view: View, instance: Instance): ('drain' | 'stop-api')[] =>
  outOfServiceSteps(view).filter((step) => {
    const state = stateOf(instance, step);
    // An API server may have been started again, by somebody or by a new root volume.
    return step === 'drain'
      ? state !== 'done' && state !== 'failed'
      : state !== 'done' || instance.answer?.api === 'ready';
  });

export const stepsToDo = (view: View, instance: Instance): ('drain' | 'stop-api')[] =>
  stepsLeft(view, instance).filter((step) => stateOf(instance, step) !== 'skipped');

export const owesBackup = ({ config }: View, instance: Instance): boolean =>
  config.beforeRemoveCommand !== undefined &&
  config.identity === 'replace' &&
  stateOf(instance, 'backup') !== 'done';
