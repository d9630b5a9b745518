import type { Command, Verb } from './command';
import type { JournalEntry } from './journal';

/** What no single observation can tell. Only `reduce` writes it. Times are epoch milliseconds. */
export interface State {
  clusters: Record<string, ClusterState>;
  instances: Record<string, InstanceState>;
  /** The commands that may still run: one, or a join and the removal of a dead member that blocks it. */
  inFlight: Pending[];
  lastExpiresAt: number;
  /** Recent commands, by `triesKey`. They pace retries, and turn them to other routes and targets. */
  tries: Record<string, Tries>;
  /** We have begun to let the whole cluster go, after which it cannot be expected to answer. */
  ending?: boolean;
  /** The latest observation was made under `mode: observe`. */
  observing?: boolean;
  /** When the nodes were last asked. */
  lookedAt?: number;
  /** Since when the groups have had fewer staying instances than they want. */
  shortSince?: number;
  wait?: Hold & { since: number; blockers?: Hold[] };
  /** The present spell without progress, and what has been done about it. */
  stall?: { since: number; notified?: { code: string; at: number }; cancelledAt?: number };
  /** The repairs since the cluster was last found whole a day after one. `at` and `instanceId` are the latest's. */
  repairs?: { count: number; at: number; instanceId: string };
  /** The operators' requests that have been answered. */
  settled: string[];
  sequence: number;
  /** Journal entries are saved with the state that they describe, then copied to the journal. */
  outbox: JournalEntry[];
}

export type Hold = { code: string; message: string; instanceId?: string };
export type Tries = { verb: Verb; count: number; at: number; succeeded: boolean; detail: string };

export interface Pending extends Command {
  /** When no copy of it can be running any more. Stored, since the config may change meanwhile. */
  overAt: number;
  decidedAt: number;
  instanceId?: string;
  requestId?: string;
}

export interface ClusterState {
  /** The pinned cluster id. */
  id: string;
  /** When we pinned it by ourselves. Absent after `adopt`. */
  pinnedAt?: number;
  /** As of the last member list that was backed by quorum, plus any seen since. */
  members: Record<string, MemberState>;
  /** A raft index that the cluster is known to have committed. */
  commitIndex?: number;
  mixedVersionsSince?: number;
  /** The transport, address and port by which a member last answered. */
  answeredVia?: string;
  /** Since when every observation has proved that there is no quorum. */
  lostSince?: number;
  /** Since when etcd has had a CORRUPT alarm. */
  corruptSince?: number;
  /** The latest comparison of hashes, and how many in a row have failed. */
  comparison?: { at: number; failures?: number; problem?: string };
}

export interface MemberState {
  name: string;
  peerUrls: string[];
  learner: boolean;
  /** When it was first in a list. */
  seenAt?: number;
  instanceId?: string;
  version?: string;
  /** What every observation has found since then. `cut-off`: it knows of no leader, while the others have quorum. */
  spell?: { of: 'healthy' | 'unreachable' | 'cut-off'; since: number };
  /** Since when it has served no read, in whichever way, while a majority did. */
  ailingSince?: number;
  /** How often it has fallen out of health since it was last healthy for twice `downSeconds`. */
  lapses?: number;
  /** When it was last slow to answer, if that was within twice `downSeconds`. */
  slowAt?: number;
  /** How its data compared with the others'. Only hashes can find it the `same`. */
  data?: { is: 'same' | 'diverged' | 'disputed'; at: number };
  /** It joined under our eyes, and no comparison of hashes has vouched for it yet. */
  unproven?: boolean;
  /** Since when `apiEndpoint` has given this member's address. */
  inEndpointSince?: number;
}

export interface InstanceState {
  group: string;
  firstSeenAt: number;
  launchedAt?: number;
  address?: string;
  aliases: string[];
  /** It has been a voter, so a replacement is due for it and it is never joined again. */
  voted?: boolean;
  /** It has been a voter whose API server was ready. */
  served?: boolean;
  /** It has served, but its API server was not ready when its node last answered. */
  unready?: boolean;
  /** We have removed a member of its. */
  removed?: boolean;
  /** The launch gate let it through as a bootstrap member of a new cluster. */
  founder?: boolean;
  /** Since when no managed group has listed it. */
  missingSince?: number;
  /** Since when every observation has gone without its report. */
  silentSince?: number;
  /** When something other than itself last kept it from joining. */
  keptOutAt?: number;
  launchHook?: HookState;
  join?: Join;
  departure?: Departure;
  handover?: Handover;
  /** What is still to be done, where it can be, once its member is gone. */
  cleanUp?: CleanUpStep[];
  /** Since then its etcd cannot start. `blank`: it had never been set up. */
  fence?: { at: number; blank: boolean };
  /** The end of a hook that we have set out to ask for, and that Auto Scaling has not confirmed. */
  completion?: { at: number; hook: string; code: string; message: string; requestId?: string };
  termination?: Termination;
}

/** `observeOnly`: it is known to have begun under `mode: observe`. */
export type HookState = { since: number; observeOnly?: boolean };

export interface Departure {
  since: number;
  /** AWS's cap is counted from its `since`. `opened`: a heartbeat has found that the hook is ours. */
  hook?: HookState & { opened?: boolean };
  /** Ours is written before the call, so that the instance is not counted on from then on. */
  end?: { by: 'us' | 'another'; at: number };
  /** It ended with the instance retained or pooled, so a later hook is a new departure. */
  retained?: boolean;
}

export type Step = 'backup' | 'drain' | 'stop-api';
export type CleanUpStep = 'drain' | 'stop-api' | 'retire' | 'delete-node';

/** From the moment that an instance is chosen to go until its member is gone or the choice is undone. */
export interface Handover {
  since: number;
  /** `tried` is written before a step is sent. `sent` is false for one skipped with nothing to undo. */
  steps: Partial<
    Record<Step, { state: 'tried' | 'done' | 'failed' | 'skipped'; at: number; sent?: boolean }>
  >;
  /** Its API server may have been serving before we stopped it. */
  wasServing?: boolean;
  /** Once called off, its undoing may have begun, so it can only start afresh. */
  stage: { is: 'under-way' } | { is: 'prepared' | 'called-off'; at: number };
}

export interface Join {
  attempts: number;
  /** `ran`: the command ended well, or its result is lost. `clear`: nothing of an earlier attempt is left. */
  state: 'running' | 'ran' | 'failed' | 'clear' | 'abandoned';
  at: number;
  /** This attempt has been given back, since it never ran or a sick cluster refused it. */
  excused?: boolean;
}

/** EC2 forgets a terminated instance within the hour, so we keep what it said. */
export type Termination =
  | { stage: 'confirmed'; at: number }
  /** Since `outlivedAt` we have had a list, backed by quorum, from after its end. `cleared`: it left no member. */
  | { stage: 'outlived' | 'cleared'; at: number; outlivedAt: number };

export function journal(
  state: Pick<State, 'sequence' | 'outbox'>,
  entry: Omit<JournalEntry, 'sequence'>,
): void {
  state.outbox.push({ sequence: ++state.sequence, ...entry });
}

/** A deep copy of plain data. It runs on every event, where `structuredClone` would cost more than deciding. */
export function copyOf<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  const copy = {} as T;
  for (const key in value) if (value[key] !== undefined) copy[key] = copyOf(value[key]);
  return copy;
}
