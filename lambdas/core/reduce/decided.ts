import { CLOCK_SKEW_SECONDS, runSeconds, START_WITHIN_SECONDS, type Change } from '../command';
import type { Decision, Transition } from '../decision';
import { journal, type Handover, type InstanceState, type State } from '../state';
import { SECOND } from '../time';
import { instanceOf, SERVICE, serviceOf, type Instance, type View } from '../view';
import { resulted, settle } from './results';

/** It is on its way in, or is on its way out and never served. */
const isPassingThrough = ({ phase, gone, record }: Instance): boolean =>
  !gone &&
  (phase === 'launching' ||
    phase === 'gated' ||
    (!record.served && (phase === 'waiting' || phase === 'past-hooks')));

export function decided(state: State, decision: Decision, view: View): void {
  const { config, now } = view;
  const { action, code, message, instanceId, requestId, gate, blockers } = decision;
  const record = instanceId === undefined ? undefined : state.instances[instanceId];
  const entry = { at: now, code, message, instanceId, gate };
  if (code === 'repair') {
    // Asking again for the same instance is no further repair.
    const count = (state.repairs?.count ?? 0) + Number(state.repairs?.instanceId !== instanceId);
    state.repairs = { count, at: now, instanceId: instanceId! };
  }

  switch (action.kind) {
    case 'compare':
      // Each run may end in a comparison that fails, and never come to wait.
      if (view.instances.some(({ held }) => held)) state.stall ??= { since: now };
      return;
    case 'repair':
      return journal(state, { ...entry, kind: 'note' });
    case 'idle':
      state.wait = undefined;
      // The seconds between one failed replacement and the next one's launch hook are no progress.
      if (!config.launchGate || !view.instances.some(isPassingThrough)) state.stall = undefined;
      return;
    case 'wait':
    case 'follow-up': {
      const same = state.wait?.code === code && state.wait.instanceId === instanceId;
      if (!same) journal(state, { ...entry, kind: 'wait' });
      state.wait = { code, message, instanceId, blockers, since: same ? state.wait!.since : now };
      state.stall ??= { since: now };
      return;
    }
    case 'change': {
      const { change } = action;
      journal(state, { ...entry, kind: 'change' });
      // The expiry names the command, so no two may share one.
      const expiresAt = (state.lastExpiresAt = Math.max(
        now + START_WITHIN_SECONDS * SECOND,
        state.lastExpiresAt + 1,
      ));
      // `thenRetire` adds no time: the stop begins only once the member is gone, which closes the command anyway.
      const overAt = expiresAt + (runSeconds(change.verb, config) + CLOCK_SKEW_SECONDS) * SECOND;
      state.inFlight.push({ change, expiresAt, overAt, decidedAt: now, instanceId, requestId });
      state.stall ??= { since: now };
      if (record) sending(record, change, serviceOf(view, instanceOf(view, instanceId)!) > SERVICE.none, now);
      return;
    }
    case 'complete': {
      const own = state.instances[action.hook.instanceId]!;
      journal(state, { ...entry, kind: 'hook', code: 'completing' });
      own.completion = { at: now, hook: action.hook.name, code, message, requestId };
      if (own.departure && action.hook.name === config.hookName) own.departure.end = { by: 'us', at: now };
      state.stall ??= { since: now };
      return;
    }
    case 'cancel-refresh':
      if (state.stall?.cancelledAt === undefined) journal(state, { ...entry, kind: 'note' });
      state.stall = { since: now, ...state.stall, cancelledAt: now };
      return;
    case 'note':
      if (action.to === 'close-pending')
        return resulted(
          state,
          action.expiresAt,
          { status: action.tookEffect ? 'done' : 'unknown', detail: message },
          now,
        );
      if (action.to === 'adopt') {
        if (action.clusterId === undefined) delete state.clusters[action.cluster];
        else state.clusters[action.cluster] = { id: action.clusterId, members: {} };
      }
      if (record) move(record, action, now);
      journal(state, { ...entry, kind: 'note', request: settle(state, requestId, action.to !== 'refuse') });
  }
}

function sending(record: InstanceState, { verb }: Change, serving: boolean, now: number): void {
  const { handover } = record;
  if (verb === 'join')
    record.join = { attempts: (record.join?.attempts ?? 0) + 1, state: 'running', at: now };
  if (!handover) return;
  if (verb === 'backup' || verb === 'drain' || verb === 'stop-api')
    handover.steps[verb] = { state: 'tried', at: now };
  if (verb === 'stop-api') handover.wasServing ||= serving;
  if (verb === 'start-api' || verb === 'uncordon') handover.stage = { is: 'called-off', at: now };
}

function move(record: InstanceState, transition: Transition, now: number): void {
  const { handover, join } = record;
  switch (transition.to) {
    case 'begin': {
      // A handover that starts afresh does every step again, but must not forget what it may have to undo.
      const steps: Handover['steps'] = {};
      for (const step of ['drain', 'stop-api'] as const)
        if (handover?.steps[step]) steps[step] = { ...handover.steps[step], state: 'tried' };
      record.handover = { ...handover, since: now, steps, stage: { is: 'under-way' } };
      return;
    }
    case 'call-off':
      record.handover = undefined;
      return;
    case 'prepared':
      record.handover = { since: now, steps: {}, ...handover, stage: { is: 'prepared', at: now } };
      return;
    case 'skip': {
      const { step } = transition;
      record.cleanUp &&= record.cleanUp.filter((each) => each !== step);
      if (handover && (step === 'drain' || step === 'stop-api'))
        handover.steps[step] = { state: 'skipped', at: now, sent: handover.steps[step] !== undefined };
      return;
    }
    case 'join-failed':
    case 'join-clear':
    case 'join-abandoned':
      if (join) Object.assign(join, { state: JOIN_STATES[transition.to], at: now });
      return;
    default:
  }
}

const JOIN_STATES = {
  'join-failed': 'failed',
  'join-clear': 'clear',
  'join-abandoned': 'abandoned',
} as const;
