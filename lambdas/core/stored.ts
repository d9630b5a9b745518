import { z } from 'zod';
import { changeSchema } from './command';
import { journalEntrySchema, type JournalEntry } from './journal';

/** What the reconciler knows that no single look can tell it. Stored as one record, under the lease. */

export const FORMAT_VERSION = 1;

const time = z.number();

const memberRecord = z.object({
  name: z.string(),
  peerUrls: z.array(z.string()),
  learner: z.boolean(),
  /** When it was first in a list. */
  seenAt: time.optional(),
  instanceId: z.string().optional(),
  version: z.string().optional(),
  healthySince: time.optional(),
  unreachableSince: time.optional(),
  /** Since when it has known of no leader while the others had quorum. */
  cutOffSince: time.optional(),
  /** Since when `apiEndpoint` has given this member's address. */
  inEndpointSince: time.optional(),
});

const clusterRecord = z.object({
  /** The pinned cluster id. */
  id: z.string(),
  /** As of the last member list that was backed by quorum. */
  members: z.record(z.string(), memberRecord),
  /** A raft index that the cluster is known to have committed. */
  commitIndex: z.number().optional(),
  mixedVersionsSince: time.optional(),
});

const departureRecord = z.object({
  since: time,
  /** When we first saw it wait. AWS's cap is counted from here. */
  heldSince: time.optional(),
  /** A heartbeat has found our hook open. */
  opened: z.boolean().optional(),
  /** The hook began under `mode: observe`. */
  observeOnly: z.boolean().optional(),
  /** Written before the hook is completed, so that the instance is not counted on from then on. */
  releasedAt: time.optional(),
  lost: z.boolean().optional(),
  /** It ended with the instance retained or pooled, so a later hook is a new departure. */
  parked: z.boolean().optional(),
});

/** `tried` is written before a step is sent: it may have taken effect. */
const stepRecord = z.object({
  state: z.enum(['tried', 'done', 'failed', 'skipped']),
  at: time,
  /** False for a step that was skipped without ever being sent, which leaves nothing to undo. */
  sent: z.boolean().optional(),
});

const handoverRecord = z.object({
  since: time,
  steps: z.partialRecord(z.enum(['backup', 'drain', 'stop-api']), stepRecord),
  preparedAt: time.optional(),
  /** Its undoing may have begun, so it can only start afresh. */
  calledOff: z.boolean().optional(),
});

const joinRecord = z.object({
  attempts: z.int(),
  /** `ran`: the command ended well, or its result is lost. `clear`: nothing of an earlier attempt is left. */
  state: z.enum(['running', 'ran', 'failed', 'clear', 'abandoned']),
  at: time,
});

const instanceRecord = z.object({
  group: z.string(),
  firstSeenAt: time,
  launchedAt: time.optional(),
  address: z.string().optional(),
  aliases: z.array(z.string()),
  /** It has been a voter, so a replacement is due for it and it is never joined again. */
  voted: z.boolean().optional(),
  /** When EC2 first said that it is terminated or on its way there. EC2 forgets within the hour. */
  goneAt: time.optional(),
  /** When we first had a list, backed by quorum, from after its end. */
  outlivedAt: time.optional(),
  /** It is gone and left no member behind. */
  cleared: z.boolean().optional(),
  /** Since when no managed group has listed it. */
  missingSince: time.optional(),
  /** Since when every look has gone without its report. */
  silentSince: time.optional(),
  departure: departureRecord.optional(),
  /** From the moment it is chosen to go until its member is gone or the choice is undone. */
  handover: handoverRecord.optional(),
  /** We have removed a member of its. */
  removed: z.boolean().optional(),
  /** What is still to be done, where it can be, after a member's removal. */
  tidy: z.array(z.enum(['retire', 'delete-node'])).optional(),
  gatedSince: time.optional(),
  /** The launch hook began under `mode: observe`. */
  gateObserveOnly: z.boolean().optional(),
  /** The launch gate let it through as one of the first nodes of a new cluster. */
  founder: z.boolean().optional(),
  join: joinRecord.optional(),
});

const pendingRecord = z.object({
  change: changeSchema,
  expiresAt: time,
  /** When no copy of the order can be running any more. Stored, since the config may change meanwhile. */
  overAt: time,
  decidedAt: time,
  instanceId: z.string().optional(),
  requestId: z.string().optional(),
});

const memorySchema = z.object({
  version: z.literal(FORMAT_VERSION),
  clusters: z.record(z.string(), clusterRecord).default(() => ({})),
  instances: z.record(z.string(), instanceRecord).default(() => ({})),
  /** The one change that may be in flight. */
  pending: pendingRecord.optional(),
  lastExpiresAt: time.default(0),
  /** Recent changes, by `changeKey`: they pace retries and turn them to other routes and targets. */
  tries: z.record(z.string(), z.object({ count: z.int(), at: time, detail: z.string() })).default(() => ({})),
  /** We have begun to let the whole cluster go, after which it cannot be expected to answer. */
  ending: z.boolean().optional(),
  /** When the nodes were last asked. */
  lookedAt: time.optional(),
  /** Since when the groups have had fewer staying instances than they want. */
  shortSince: time.optional(),
  wait: z
    .object({ code: z.string(), message: z.string(), instanceId: z.string().optional(), since: time })
    .optional(),
  /** The present spell without progress, and what has been done about it. */
  stall: z
    .object({
      since: time,
      notified: z.object({ code: z.string(), at: time }).optional(),
      refreshCancelled: z.boolean().optional(),
    })
    .optional(),
  /** The operators' requests that have been answered. */
  settled: z.array(z.string()).default(() => []),
  sequence: z.int().default(0),
  /** Journal entries are saved with the memory that they describe, then copied to the journal. */
  outbox: z.array(journalEntrySchema).default(() => []),
});

export type Memory = z.infer<typeof memorySchema>;
export type ClusterRecord = z.infer<typeof clusterRecord>;
export type MemberRecord = z.infer<typeof memberRecord>;
export type InstanceRecord = z.infer<typeof instanceRecord>;
export type Handover = z.infer<typeof handoverRecord>;
export type Pending = z.infer<typeof pendingRecord>;

export const emptyMemory = (): Memory => memorySchema.parse({ version: FORMAT_VERSION });

/** Reads a stored memory of any released format. */
export const readMemory = (stored: unknown): Memory => memorySchema.parse(stored);

/** A deep copy of plain data. It runs on every look, where `structuredClone` would cost more than deciding. */
export function copyOf<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  const copy = {} as T;
  for (const key in value) if (value[key] !== undefined) copy[key] = copyOf(value[key]);
  return copy;
}

export function journal(memory: Memory, entry: Omit<JournalEntry, 'sequence'>): void {
  memory.sequence += 1;
  memory.outbox.push({ sequence: memory.sequence, ...entry });
}
