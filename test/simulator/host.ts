import type { Instance } from '../../lab/aws/auto-scaling';
import type { Outcome } from '../../lambdas/core/command';
import type { EtcdModel, ModelMember } from './etcd';

/** How a new node behaves once it has booted. */
export type Temper = 'joins' | 'never-joins' | 'own-cluster' | 'stuck-learner' | 'stuck-voter';

/** An etcd on a host: a member of the real cluster, or of one that the host started by itself. */
export interface Seat {
  etcd: EtcdModel;
  member: ModelMember;
}

/** A machine, and what runs on it. */
export interface Host {
  instance: Instance;
  on: boolean;
  /** When its agent and its user data start. */
  bootsAt: number;
  temper: Temper;
  version: string;
  agent: boolean;
  clockSkew: number;
  api: 'running' | 'broken' | 'stopped';
  cordoned: boolean;
  retired: boolean;
  /** By the cluster's name in the config. */
  seats: Map<string, Seat>;
  /** The node script's markers, by expiry. */
  orders: Map<number, Outcome | 'running'>;
  /** Until when `joinCommand` drives its join. */
  joiningUntil: number;
  ranOurJoin: boolean;
}

export const isGone = ({ machine }: Instance): boolean =>
  machine === 'shutting-down' || machine === 'terminated';

export const isLeaving = (instance: Instance): boolean =>
  /^(Terminat|ReplacingRoot|RootVolume|Warmed)/.test(instance.state) || isGone(instance);

export const answers = ({ condition }: ModelMember): boolean =>
  condition === 'up' || condition === 'lagging' || condition === 'partitioned';

export const apiReady = (host: Host): boolean =>
  host.on &&
  host.api === 'running' &&
  host.seats.size > 0 &&
  [...host.seats.values()].every(({ etcd, member }) => etcd.servesRead(member));
