import { CLOCK_SKEW_SECONDS, runSeconds, START_WITHIN_SECONDS, type Change, type Outcome } from './command';
import { changeKey, type Decision, type Note } from './decide/decision';
import type { JournalEntry } from './journal';
import { journal, type Handover, type InstanceRecord, type Memory, type Pending } from './stored';
import type { Situation } from './situation';
import { SECOND } from './time';

/** What decisions and their results leave in a situation's memory. No I/O: the engine saves it. */

type Draft = Pick<Situation, 'memory' | 'config' | 'now' | 'nodes'>;

/** Called before the action is taken, so that a crash leaves a record of what may have happened. */
export function recordIntent(draft: Draft, decision: Decision): void {
  const { memory, config, now } = draft;
  const { action, code, message, instanceId } = decision;
  const record = instanceId === undefined ? undefined : memory.instances[instanceId];

  switch (action.kind) {
    case 'idle':
      memory.wait = memory.stall = undefined;
      return;
    case 'wait':
    case 'follow-up': {
      const same = memory.wait?.code === code && memory.wait.instanceId === instanceId;
      if (!same) journal(memory, { at: now, kind: 'wait', code, message, instanceId });
      memory.wait = { code, message, instanceId, since: same ? memory.wait!.since : now };
      memory.stall ??= { since: now };
      return;
    }
    case 'change':
      journal(memory, { at: now, kind: 'change', code, message, instanceId });
      openPending(draft, decision, action.change, record);
      return;
    case 'complete':
      if (record?.departure && action.hook.name === config.hookName) record.departure.releasedAt = now;
      if (code === 'cluster-ending') memory.ending = true;
      if (record && code === 'founder') record.founder = true;
      if (record?.join && code === 'join-abandoned') record.join.state = 'abandoned';
      return;
    case 'cancel-refresh':
      return;
    case 'note':
      if (action.note === 'close-pending') {
        recordOutcome(draft, { status: action.tookEffect ? 'done' : 'unknown', detail: message });
        return;
      }
      applyNote(draft, action, record);
      journalDecision(draft, 'note', decision, action.note !== 'refuse');
  }
}

/** Called once Auto Scaling has taken a `complete` or a `cancel-refresh`. */
export function recordDone(draft: Draft, decision: Decision): void {
  const { memory } = draft;
  if (decision.action.kind === 'cancel-refresh') {
    if (memory.stall) memory.stall.refreshCancelled = true;
    journalDecision(draft, 'note', decision, true);
    return;
  }
  const record = memory.instances[decision.instanceId!];
  // The instance comes back with its API server running, so step 3 must not pass for done when it next leaves.
  const listing = draft.nodes.find(({ id }) => id === decision.instanceId)?.listing;
  if (record?.handover && listing?.lifecycleState.startsWith('ReplacingRootVolume')) {
    Object.assign(record.handover, { calledOff: true, preparedAt: undefined });
  }
  // Replacements that come and go without ever voting are no progress.
  if (record?.voted) memory.stall = undefined;
  journalDecision(draft, 'complete', decision, true);
}

function journalDecision(
  { memory, now }: Draft,
  kind: JournalEntry['kind'],
  decision: Decision,
  granted: boolean,
): void {
  const { code, message, instanceId, requestId } = decision;
  journal(memory, { at: now, kind, code, message, instanceId, request: settle(memory, requestId, granted) });
}

function settle(memory: Memory, id: string | undefined, granted: boolean): JournalEntry['request'] {
  if (id === undefined) return undefined;
  memory.settled.push(id);
  return { id, granted };
}

function openPending(
  { memory, config, now }: Draft,
  decision: Decision,
  change: Change,
  record?: InstanceRecord,
): void {
  // The expiry names the order, so no two may share one.
  const expiresAt = Math.max(now + START_WITHIN_SECONDS * SECOND, memory.lastExpiresAt + 1);
  // `thenRetire` adds no time: the stop begins only once the member is gone, which closes the order anyway.
  const overAt = expiresAt + (runSeconds(change.verb, config) + CLOCK_SKEW_SECONDS) * SECOND;
  const { instanceId, requestId } = decision;
  memory.lastExpiresAt = expiresAt;
  memory.pending = { change, expiresAt, overAt, decidedAt: now, instanceId, requestId };
  memory.stall ??= { since: now };

  if (!record) return;
  const { verb } = change;
  if (record.handover && (verb === 'backup' || verb === 'drain' || verb === 'stop-api')) {
    record.handover.steps[verb] = { state: 'tried', at: now };
  }
  if (record.handover && (verb === 'start-api' || verb === 'uncordon')) {
    Object.assign(record.handover, { calledOff: true, preparedAt: undefined });
  }
  if (verb === 'join')
    record.join = { attempts: (record.join?.attempts ?? 0) + 1, state: 'running', at: now };
  if (verb === 'remove-member' && record.join?.state !== 'failed') {
    record.tidy =
      config.transport === 'ssm' ? ['retire', ...(config.deleteNode ? (['delete-node'] as const) : [])] : [];
  }
}

/** A handover that starts afresh does every step again, but must not forget what it may have to undo. */
function stillToUndo({ drain, 'stop-api': stop }: Handover['steps']): Handover['steps'] {
  return {
    ...(drain && { drain: { ...drain, state: 'tried' } }),
    ...(stop && { 'stop-api': { ...stop, state: 'tried' } }),
  };
}

/** Closes the pending change. `unknown` here means that it is over, and that we never learnt how it ended. */
export function recordOutcome({ memory, now }: Draft, outcome: Outcome): void {
  const { status, detail } = outcome;
  const pending = memory.pending!;
  const { change, instanceId } = pending;
  memory.pending = undefined;

  const key = changeKey(change);
  const count = (memory.tries[key]?.count ?? 0) + 1;
  const message = `${status}${detail ? `: ${detail}` : ''}`;
  memory.tries[key] = { count, at: now, detail: message };
  // A change that has to be made again and again is no progress, however often it succeeds.
  const advances = change.verb !== 'start-api' && change.verb !== 'uncordon' && change.verb !== 'reset';
  if (status === 'done' && count === 1 && advances) memory.stall = undefined;

  const request = settle(memory, pending.requestId, status === 'done');
  journal(memory, { at: now, kind: 'result', code: change.verb, message, instanceId, request });
  const record = instanceId === undefined ? undefined : memory.instances[instanceId];
  if (record) applyOutcome(record, pending, outcome, now);
}

function applyOutcome(
  record: InstanceRecord,
  { change }: Pending,
  { status, retired }: Outcome,
  now: number,
): void {
  const { verb } = change;
  const { handover, join } = record;
  const neverRan = status === 'refused' || status === 'undelivered';
  switch (verb) {
    case 'backup':
    case 'drain':
    case 'stop-api':
      if (handover && (status === 'done' || status === 'failed'))
        handover.steps[verb] = { state: status, at: now };
      break;
    case 'start-api':
      if (status === 'done') delete handover?.steps['stop-api'];
      break;
    case 'uncordon':
      if (status === 'done') delete handover?.steps.drain;
      break;
    case 'retire':
    case 'delete-node':
      if (status === 'done') record.tidy = record.tidy?.filter((step) => step !== verb);
      break;
    case 'join':
      if (!join) break;
      if (neverRan) join.attempts -= 1;
      Object.assign(join, {
        state: neverRan ? 'clear' : status === 'failed' ? 'failed' : 'ran',
        at: now,
      });
      break;
    case 'reset':
      // A reset that fails is not tried for ever: the next join shows whether it mattered.
      if (join && !neverRan) Object.assign(join, { state: 'clear', at: now });
      break;
    case 'remove-member':
      // A failed join's leftovers say nothing of how the node will behave when it leaves.
      if (status === 'done' && !join) record.removed = true;
      if (retired) record.tidy = record.tidy?.filter((step) => step !== 'retire');
      break;
    case 'move-leader':
  }
}

function applyNote({ memory, now }: Draft, what: Note, record?: InstanceRecord): void {
  if (what.note === 'adopt') {
    if (what.clusterId === undefined) delete memory.clusters[what.cluster];
    else memory.clusters[what.cluster] = { id: what.clusterId, members: {} };
  }
  if (!record) return;
  switch (what.note) {
    case 'begin':
      record.handover = { since: now, steps: stillToUndo(record.handover?.steps ?? {}) };
      break;
    case 'call-off':
      record.handover = undefined;
      break;
    case 'prepared':
      record.handover = { since: now, steps: {}, ...record.handover, preparedAt: now };
      break;
    case 'skip':
      if (what.step === 'retire' || what.step === 'delete-node') {
        record.tidy = record.tidy?.filter((step) => step !== what.step);
      } else if (record.handover) {
        const sent = record.handover.steps[what.step] !== undefined;
        record.handover.steps[what.step] = { state: 'skipped', at: now, sent };
      }
      break;
    case 'join-failed':
    case 'join-clear':
    case 'join-abandoned': {
      const state = (
        { 'join-failed': 'failed', 'join-clear': 'clear', 'join-abandoned': 'abandoned' } as const
      )[what.note];
      if (record.join) Object.assign(record.join, { state, at: now });
      break;
    }
    default:
  }
}
