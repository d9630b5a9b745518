import { launchHookName, type Config } from '../../config';
import { REQUEST_SECONDS, type Control, type Request } from '../control';
import { hookKey } from '../hooks';
import { isLeaving, phaseOf, type Phase } from '../lifecycle';
import type { GroupInstance, Observation } from '../observation';
import type { InstanceState, State } from '../state';
import { lasted, PATIENCE, SECOND } from '../time';
import { viewCluster } from './cluster';
import type { Instance, View } from './types';

export { hostsOf, isIpv4, mayLiveOn, mayRetireItself, nodeOf } from './mapping';
export { idToPin } from './cluster-id';
export { isHeard } from './probes';
export * from './data';
export * from './terms';
export type * from './types';

export type Inputs = Pick<View, 'observation' | 'config' | 'now'> & { control: Control };

export const liveRequests = ({ requests }: Control, now: number): Request[] =>
  requests.filter(({ at }) => !lasted(at, REQUEST_SECONDS * SECOND, now));

/** Writes nothing. */
export function viewOf(state: State, { observation, control, config, now }: Inputs): View {
  const live = liveRequests(control, now);
  // A preparation lasts for as long as its request does, answered or not.
  const isPreparing = (id: string) =>
    config.identity === 'keep' && live.some((asked) => asked.kind === 'prepare' && asked.instanceId === id);
  const instances = Object.entries(state.instances).map(([id, record]) =>
    viewInstance(id, record, isPreparing(id), observation, config, now),
  );
  const context = { observation, state, config, now, instances };
  return {
    ...context,
    paused: control.paused !== undefined,
    pause: control.paused,
    requests: live.filter(({ id }) => !state.settled.includes(id)),
    wanted: observation.groups.reduce((sum, group) => sum + (group.deleting ? 0 : group.desired), 0),
    clusters: observation.reports
      ? config.clusters.flatMap((layout) => viewCluster(context, layout) ?? [])
      : [],
  };
}

export function phaseIn(
  listing: GroupInstance | undefined,
  { termination, departure }: InstanceState,
): Phase {
  if (listing) return phaseOf(listing.lifecycleState);
  return termination || departure ? 'past-hooks' : 'missing';
}

/** Joins Auto Scaling's, EC2's and the node's own word on an instance. */
function viewInstance(
  id: string,
  record: InstanceState,
  asked: boolean,
  observation: Observation,
  config: Config,
  now: number,
): Instance {
  const group = observation.groups.find(({ name }) => name === record.group);
  const listing = group?.instances.find((instance) => instance.id === id);
  const machine = observation.machines.find((candidate) => candidate.id === id)?.state;
  const report = observation.reports?.find(({ instanceId }) => instanceId === id);
  const hook = observation.hooks[hookKey({ instanceId: id, name: config.hookName })];
  const gate = observation.hooks[hookKey({ instanceId: id, name: launchHookName(config) })];

  const phase = phaseIn(listing, record);
  const gone = record.termination !== undefined;
  const off = gone || machine === 'stopping' || machine === 'stopped';
  // EC2 may leave an instance out at any time, and for good once it has forgotten it.
  const longGone =
    gone && (record.termination!.stage !== 'confirmed' || lasted(record.termination!.at, PATIENCE, now));
  const preparing = asked && !isLeaving(phase);
  // Whoever ended our hook, another tool's may be over at any moment. A retained instance runs on.
  const letGo = phase === 'waiting' && (hook === 'ended' || record.departure?.end !== undefined);
  const shuttingDown = off || letGo || phase === 'past-hooks' || record.handover?.stage.is === 'prepared';
  return {
    id,
    record,
    group,
    listing,
    phase,
    machine,
    gone,
    off,
    stopped: machine ? machine === 'stopped' || machine === 'terminated' : longGone,
    preparing,
    shuttingDown,
    leaving: isLeaving(phase) || gone || preparing,
    held: phase === 'waiting' && hook !== 'ended',
    gated: config.launchGate && (gate === 'open' || (phase === 'gated' && gate === undefined)),
    // Only a heartbeat that was answered proves that the hook which holds it is ours.
    mayTerminate: shuttingDown || phase === 'missing' || (isLeaving(phase) && hook !== 'open'),
    answer: report?.answered ? report : undefined,
    silence: report?.answered ? undefined : (report?.detail ?? `EC2 says ${machine ?? 'nothing of it'}`),
    cause: report?.answered ? undefined : report?.cause,
    members: [],
  };
}
