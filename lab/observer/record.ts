import type { LoadFigures } from './load';

/** What the observer saw. Times are epoch milliseconds. */
export interface RunRecord {
  identity: 'replace' | 'keep';
  /** The instances that ran etcd at the start, and at the end. */
  before: string[];
  after: string[];
  /** Instances that lost power, in order. */
  poweredOff: string[];
  clusters: ClusterRecord[];
  /** Of the first cluster. */
  load: LoadFigures;
}

export interface ClusterRecord {
  name: string;
  membersBefore: string[];
  /** Each member at the end. `instanceId` is that of a running node which answers as this member. */
  members: { id: string; voter: boolean; instanceId?: string }[];
  hookEndings: HookEnding[];
  leaderChanges: LeaderChange[];
  removals: Removal[];
  /** For how long no majority of the voters answered. */
  secondsWithoutQuorum: number;
  endsWithQuorum: boolean;
}

/** The cluster at the moment when an instance's termination hook ended. */
export interface HookEnding {
  at: number;
  instanceId: string;
  stillMember: boolean;
  stillLeader: boolean;
  /** Voters that served a linearizable read, on other instances that had not been let go. */
  healthyVoters: number;
  wanted: number;
}

export interface LeaderChange {
  at: number;
  from: string;
  to: string;
  how: 'transfer' | 'timeout';
  /** The old leader's instance was on its way out. */
  fromLeaver: boolean;
}

export interface Removal {
  at: number;
  member: string;
  instanceId: string;
  /** Whether its node's API server still ran. Absent where none was ever seen to. */
  apiServerRunning?: boolean;
}
