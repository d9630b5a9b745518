import type { HexId } from '../core/observation';

/** What the audit Lambda tells an operator who asks. */

export interface Finding {
  code: string;
  message: string;
  fix: string;
}

export interface MemberReport {
  cluster: string;
  id: HexId;
  name: string;
  instanceId: string | null;
  zone: string | null;
  leader: boolean;
  learner: boolean;
  healthy: boolean;
  health: 'healthy' | 'down' | 'unknown';
  /** Why it is not healthy. */
  detail: string | null;
  version: string | null;
  /** Entries behind the leader. The nodes answer at slightly different times, so it is approximate. */
  lag: number | null;
}

export interface ClusterSummary {
  name: string;
  pinnedId: HexId | null;
  /** The other cluster ids that nodes answer with. */
  foreignIds: { instanceId: string; clusterId: HexId }[];
  quorum: boolean;
  /** The lowest minor version among the members. */
  version: string | null;
  voters: number;
  healthyVoters: number;
  failureTolerance: number;
}

export interface InstanceReport {
  instanceId: string;
  group: string;
  zone: string | null;
  lifecycleState: string;
  launchedAt: number | null;
  /** Since when one of our hooks holds it. */
  heldSince: number | null;
  /** With `keep`: a `prepare` request is done, and the instance may be terminated. */
  prepared: boolean;
  certificateExpiresAt: number | null;
  /** Absent where the node cannot tell. It is advice and no finding, since findings raise an alarm. */
  missingShutdownFlags?: string[];
}

export interface StatusReport {
  at: number;
  paused: boolean;
  wanted: number;
  /** Every member is a healthy voter, there are as many as wanted, and nothing is leaving. */
  whole: boolean;
  clusters: ClusterSummary[];
  members: MemberReport[];
  instances: InstanceReport[];
  waiting: { code: string; message: string; instanceId: string | null; since: number } | null;
  findings: Finding[];
}

export interface PlanStep {
  /** A verb, `complete`, or `wait`. */
  action: string;
  code: string;
  message: string;
}
