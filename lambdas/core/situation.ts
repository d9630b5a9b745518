import type { Config } from '../config';
import type { Request } from './control';
import type { Phase } from './lifecycle';
import type { InstanceRecord, MemberRecord, Memory } from './stored';
import type {
  EtcdAlarm,
  Group,
  GroupInstance,
  HexId,
  MachineState,
  NodeAnswer,
  Observation,
  Status,
} from './observation';

/** An observation read in the light of the memory: everything that `decide` goes by. */
export interface Situation {
  now: number;
  config: Config;
  observation: Observation;
  /** Brought up to date with the observation. The `record` fields below point into it. */
  memory: Memory;
  paused: boolean;
  /** The operators' requests that are still to be answered. */
  requests: Request[];
  /** The sum of the managed groups' desired capacities. */
  wanted: number;
  nodes: Node[];
  clusters: Cluster[];
}

/** What there is to go by before the nodes and clusters have been assessed. */
export type Context = Pick<Situation, 'observation' | 'memory' | 'config' | 'now'>;

/** An instance that is, or lately was, in a managed group. */
export interface Node {
  id: string;
  record: InstanceRecord;
  /** Absent once the group is deleted or no longer managed. */
  group?: Group;
  /** Absent once the group no longer lists it. */
  listing?: GroupInstance;
  phase: Phase;
  /** Absent when EC2 does not say. */
  state?: MachineState;
  /** EC2 has confirmed that it is terminated or on its way there. */
  gone: boolean;
  /** EC2 says that it is not running. */
  off: boolean;
  leaving: boolean;
  /** Our termination hook holds it, for all we know. */
  held: boolean;
  /** Our launch hook holds it, for all we know. */
  gated: boolean;
  /** An operator is about to terminate it and has asked us to prepare it. */
  preparing: boolean;
  /** It could vanish at any moment without our say, so no decision may count on it. */
  doomed: boolean;
  answer?: NodeAnswer;
  /** Why there is no answer. */
  silence?: string;
  members: EtcdMember[];
}

export interface Cluster {
  name: string;
  /** Absent until the cluster's id is pinned. */
  id?: HexId;
  /** A member has just served a linearizable read, and `members` is the list that it gave. */
  quorum: boolean;
  /** Two lists backed by quorum differ: the membership changed during the look. */
  changing: boolean;
  /** Some member gave a list, with or without quorum. Otherwise `members` is from memory. */
  listed: boolean;
  members: EtcdMember[];
  /** Absent when the healthy members do not agree on one. */
  leader?: EtcdMember;
  /** Absent when they could not be listed. */
  alarms?: EtcdAlarm[];
  /** Nodes whose etcd answers with another cluster id. */
  foreign: { node: Node; clusterId: HexId }[];
  /** Those of their ids with which more than one cluster answers. */
  sharedIds: HexId[];
}

/** A way to call a member: on its own node, or from another node `through` its address. */
export interface Route {
  on: Node;
  through?: string;
}

export interface EtcdMember {
  id: HexId;
  cluster: string;
  record: MemberRecord;
  /** The hosts of its peer URLs. */
  hosts: string[];
  learner: boolean;
  /** It has a name, which it gets by starting once. */
  started: boolean;
  /** The instance that it maps to, exactly. */
  node?: Node;
  /** The instances that it might belong to, where that is not exact. */
  candidates: Node[];
  health: 'healthy' | 'down' | 'unknown';
  /** Why it is not healthy. */
  detail: string;
  /** Healthy for `settleSeconds`. */
  settled: boolean;
  /** Another member says that it leads. */
  namedLeader: boolean;
  status?: Status;
  /** The ways by which it has just answered, its own node's first. */
  routes: Route[];
}

export const votersOf = (cluster: Cluster): EtcdMember[] =>
  cluster.members.filter((member) => !member.learner);

/** Its member list is backed by quorum, and did not change during the look. */
export const isCertain = ({ quorum, changing }: Pick<Cluster, 'quorum' | 'changing'>): boolean =>
  quorum && !changing;

/** A learner casts no vote, and neither does a voter that was added and never started. */
export const hasVote = (member: EtcdMember): boolean => member.started && !member.learner;

export const isHealthy = (member: EtcdMember): boolean => member.health === 'healthy';

/** Healthy now, and not about to vanish. A held leaver qualifies: it goes only when we say so. */
export const isReliable = (member: EtcdMember): boolean => isHealthy(member) && !member.node?.doomed;

export const isStaying = (node: Node): boolean => !node.leaving && !node.doomed;

/** Instances that are meant to become voters and are not yet. */
export const newcomers = ({ nodes }: Situation): Node[] =>
  nodes.filter((node) => isStaying(node) && node.phase !== 'aside' && !node.members.some(hasVote));

export const clusterOf = ({ clusters }: Situation, member: EtcdMember): Cluster =>
  clusters.find((cluster) => cluster.name === member.cluster)!;

export const leads = (situation: Situation, member: EtcdMember): boolean =>
  member.namedLeader || clusterOf(situation, member).leader === member;

export const isFullVoter = ({ clusters }: Situation, node: Node): boolean =>
  clusters.every((cluster) => cluster.members.some((member) => member.node === node && isHealthy(member)));

/** The other voters of a member's cluster. */
export const peersOf = (situation: Situation, member: EtcdMember): EtcdMember[] =>
  votersOf(clusterOf(situation, member)).filter((voter) => voter !== member);

export const describeMember = (member: EtcdMember): string =>
  `${member.cluster} member ${member.id} (${member.node?.id ?? (member.hosts.join(', ') || 'no address')})`;

/** A stranger can have the pinned id, and a message that gave only the id would then make no sense. */
export function describeForeignId(cluster: Cluster, clusterId: HexId): string {
  if (clusterId === cluster.id) return `${clusterId} (ours, but with other data)`;
  return cluster.sharedIds.includes(clusterId) ? `${clusterId} (which two clusters share)` : clusterId;
}

export const newestFirst = (a?: Node, b?: Node): number =>
  (b?.record.launchedAt ?? 0) - (a?.record.launchedAt ?? 0);

/** Its API server is known to be ready, or it has none. */
export const isServing = ({ answer }: Node): boolean => answer?.api === 'ready' || answer?.api === 'none';
