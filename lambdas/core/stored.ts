import { z } from 'zod';
import { changeSchema, type Verb } from './command';
import { journalEntrySchema } from './journal';
import type { InstanceState, MemberState, State } from './state';

/** The state as the table's `memory` attribute holds it. Its spelling is released, and stays. */

export const FORMAT_VERSION = 1;

const [time, maybeTime] = [z.number(), z.number().optional()];
const [text, maybeText] = [z.string(), z.string().optional()];
const flag = z.boolean().optional();

const member = z.object({
  name: text,
  peerUrls: z.array(text),
  learner: z.boolean(),
  seenAt: maybeTime,
  instanceId: maybeText,
  version: maybeText,
  inEndpointSince: maybeTime,
  healthySince: maybeTime,
  unreachableSince: maybeTime,
  cutOffSince: maybeTime,
  ailingSince: maybeTime,
  lapses: z.int().optional(),
  slowAt: maybeTime,
  data: z.object({ is: z.enum(['same', 'diverged', 'disputed']), at: time }).optional(),
  unproven: flag,
});
const step = z.object({ state: z.enum(['tried', 'done', 'failed', 'skipped']), at: time, sent: flag });
const steps = z.partialRecord(z.enum(['backup', 'drain', 'stop-api']), step);
const joinState = z.enum(['running', 'ran', 'failed', 'clear', 'abandoned']);

const instance = z.object({
  group: text,
  firstSeenAt: time,
  launchedAt: maybeTime,
  address: maybeText,
  aliases: z.array(text),
  voted: flag,
  served: flag,
  unready: flag,
  removed: flag,
  founder: flag,
  gatedSince: maybeTime,
  gateObserveOnly: flag,
  goneAt: maybeTime,
  outlivedAt: maybeTime,
  cleared: flag,
  missingSince: maybeTime,
  silentSince: maybeTime,
  keptOutAt: maybeTime,
  departure: z
    .object({ since: time, heldSince: maybeTime, opened: flag, observeOnly: flag })
    .extend({ releasedAt: maybeTime, lost: flag, lostAt: maybeTime, parked: flag })
    .optional(),
  handover: z
    .object({
      since: time,
      steps,
      wasServing: flag,
      preparedAt: maybeTime,
      calledOff: flag,
      calledOffAt: maybeTime,
    })
    .optional(),
  // Two lists, since a release that is rolled back to would refuse the first one's steps in the second.
  tidyFirst: z.array(z.enum(['drain', 'stop-api'])).optional(),
  tidy: z.array(z.enum(['retire', 'delete-node'])).optional(),
  join: z.object({ attempts: z.int(), state: joinState, at: time, excused: flag }).optional(),
  fence: z.object({ at: time, blank: z.boolean() }).optional(),
  completion: z.object({ at: time, hook: text, code: text, message: text, requestId: maybeText }).optional(),
});

const cluster = z.object({
  id: text,
  members: z.record(text, member),
  commitIndex: z.number().optional(),
  mixedVersionsSince: maybeTime,
  pinnedAt: maybeTime,
  answeredVia: maybeText,
  lostSince: maybeTime,
  corruptSince: maybeTime,
  comparison: z.object({ at: time, failures: z.int().optional(), problem: maybeText }).optional(),
});
const pending = z.object({
  change: changeSchema,
  expiresAt: time,
  overAt: time,
  decidedAt: time,
  instanceId: maybeText,
  requestId: maybeText,
});
const hold = z.object({ code: text, message: text, instanceId: maybeText });
const notified = z.object({ code: text, at: time }).optional();

const memorySchema = z.object({
  version: z.literal(FORMAT_VERSION),
  clusters: z.record(text, cluster).default(() => ({})),
  instances: z.record(text, instance).default(() => ({})),
  pending: pending.optional(),
  pendingToo: pending.optional(),
  lastExpiresAt: time.default(0),
  tries: z.record(text, z.object({ count: z.int(), at: time, detail: text })).default(() => ({})),
  ending: flag,
  observing: flag,
  lookedAt: maybeTime,
  shortSince: maybeTime,
  wait: hold.extend({ since: time, blockers: z.array(hold).optional() }).optional(),
  stall: z.object({ since: time, notified, refreshCancelled: flag, cancelledAt: maybeTime }).optional(),
  repairs: z.object({ count: z.int(), at: time, instanceId: text }).optional(),
  settled: z.array(text).default(() => []),
  sequence: z.int().default(0),
  outbox: z.array(journalEntrySchema).default(() => []),
});

export type Memory = z.infer<typeof memorySchema>;

export const emptyMemory = (): Memory => memorySchema.parse({ version: FORMAT_VERSION });

/** Reads a stored memory of any released format. */
export const readMemory = (stored: unknown): Memory => memorySchema.parse(stored);

function mapValues<From, To>(record: Record<string, From>, map: (value: From, key: string) => To) {
  const mapped: Record<string, To> = {};
  for (const key in record) mapped[key] = map(record[key]!, key);
  return mapped;
}

export function fromStored({ pending, pendingToo, stall, ...memory }: Memory): State {
  return {
    ...memory,
    clusters: mapValues(memory.clusters, (each) => ({
      ...each,
      members: mapValues(each.members, readMember),
    })),
    instances: mapValues(memory.instances, readInstance),
    inFlight: [pending, pendingToo].filter((each) => each !== undefined),
    // The key begins with the verb, and the detail with the outcome's status.
    tries: mapValues(memory.tries, (tries, key) => ({
      ...tries,
      verb: key.split(' ')[0] as Verb,
      succeeded: tries.detail.startsWith('done'),
    })),
    stall: stall && {
      since: stall.since,
      notified: stall.notified,
      cancelledAt: stall.cancelledAt ?? (stall.refreshCancelled ? stall.since : undefined),
    },
  };
}

export function toStored({ inFlight: [pending, pendingToo], stall, ...state }: State): Memory {
  return {
    ...state,
    version: FORMAT_VERSION,
    pending,
    pendingToo,
    clusters: mapValues(state.clusters, (each) => ({
      ...each,
      members: mapValues(each.members, writeMember),
    })),
    instances: mapValues(state.instances, writeInstance),
    tries: mapValues(state.tries, ({ count, at, detail }) => ({ count, at, detail })),
    stall: stall && { ...stall, refreshCancelled: stall.cancelledAt !== undefined || undefined },
  };
}

const SPELLS = {
  healthy: 'healthySince',
  unreachable: 'unreachableSince',
  'cut-off': 'cutOffSince',
} as const;

function readMember({
  healthySince,
  unreachableSince,
  cutOffSince,
  ...rest
}: z.infer<typeof member>): MemberState {
  const since = healthySince ?? unreachableSince ?? cutOffSince;
  const of = since === healthySince ? 'healthy' : since === unreachableSince ? 'unreachable' : 'cut-off';
  return { ...rest, spell: since === undefined ? undefined : { of, since } };
}

const writeMember = ({ spell, ...rest }: MemberState): z.infer<typeof member> =>
  spell ? { ...rest, [SPELLS[spell.of]]: spell.since } : rest;

function readInstance(stored: z.infer<typeof instance>): InstanceState {
  const {
    goneAt,
    outlivedAt,
    cleared,
    gatedSince,
    gateObserveOnly,
    tidyFirst,
    tidy,
    departure,
    handover,
    ...rest
  } = stored;
  const read: InstanceState = { ...rest, cleanUp: tidy && [...(tidyFirst ?? []), ...tidy] };
  if (gatedSince !== undefined) read.launchHook = { since: gatedSince, observeOnly: gateObserveOnly };
  if (goneAt !== undefined) {
    read.termination =
      outlivedAt === undefined
        ? { stage: 'confirmed', at: goneAt }
        : { stage: cleared ? 'cleared' : 'outlived', at: goneAt, outlivedAt };
  }
  if (departure) {
    const { since, heldSince, opened, observeOnly, releasedAt, lost, lostAt, parked } = departure;
    read.departure = { since, retained: parked };
    if (heldSince !== undefined) read.departure.hook = { since: heldSince, opened, observeOnly };
    if (releasedAt !== undefined) read.departure.end = { by: 'us', at: releasedAt };
    else if (lost) read.departure.end = { by: 'another', at: lostAt ?? since };
  }
  if (handover) {
    const { preparedAt, calledOff, calledOffAt, ...begun } = handover;
    read.handover = { ...begun, stage: { is: 'under-way' } };
    if (preparedAt !== undefined) read.handover.stage = { is: 'prepared', at: preparedAt };
    else if (calledOff) read.handover.stage = { is: 'called-off', at: calledOffAt ?? begun.since };
  }
  return read;
}

function writeInstance(state: InstanceState): z.infer<typeof instance> {
  const { termination, launchHook, cleanUp, departure, handover, ...rest } = state;
  const tidyFirst = cleanUp?.filter((each) => each === 'drain' || each === 'stop-api');
  return {
    ...rest,
    gatedSince: launchHook?.since,
    gateObserveOnly: launchHook?.observeOnly,
    goneAt: termination?.at,
    outlivedAt: termination?.stage === 'confirmed' ? undefined : termination?.outlivedAt,
    cleared: termination?.stage === 'cleared' || undefined,
    tidyFirst: tidyFirst?.length ? tidyFirst : undefined,
    tidy: cleanUp?.filter((each) => each === 'retire' || each === 'delete-node'),
    departure: departure && {
      since: departure.since,
      parked: departure.retained,
      heldSince: departure.hook?.since,
      opened: departure.hook?.opened,
      observeOnly: departure.hook?.observeOnly,
      releasedAt: departure.end?.by === 'us' ? departure.end.at : undefined,
      ...(departure.end?.by === 'another' && { lost: true, lostAt: departure.end.at }),
    },
    handover: handover && {
      since: handover.since,
      steps: handover.steps,
      wasServing: handover.wasServing,
      ...(handover.stage.is === 'prepared' && { preparedAt: handover.stage.at }),
      ...(handover.stage.is === 'called-off' && { calledOff: true, calledOffAt: handover.stage.at }),
    },
  };
}
