import { RECOMMENDED_SHUTDOWN_FLAGS } from '../../lambdas/config/shutdown-flags';
import type { Cluster, Node } from './cluster';

/** One way for a node to leave. */
export interface Way {
  title: string;
  /** How the instance ends, once no hook holds it. */
  shutdown: 'power-off' | 'graceful';
  /** Of `scripts/`. It runs on the leaver beforehand. */
  install?: string;
  /** What is done while a termination hook holds the leaver. */
  inHook?(cluster: Cluster, leaver: Node): Promise<void>;
}

/** Named as on the light nodes. The product is last, since it stays deployed. */
const WAYS = {
  'power-off': { title: 'Power-off', shutdown: 'power-off' },
  clean: {
    title: 'Clean shutdown',
    shutdown: 'graceful',
    install: 'orderly-unit.sh',
  },
  reset: { title: 'kubeadm reset at shutdown', shutdown: 'graceful', install: 'reset-unit.sh' },
  'cluster-api': {
    title: "Cluster API's order only",
    shutdown: 'graceful',
    install: 'graceful-shutdown.sh',
    async inHook(cluster, leaver) {
      await cluster.moveLeader(cluster.nodes.at(-1)!);
      await cluster.removeMember(leaver);
    },
  },
  'join-first': { title: 'etcd-handover', shutdown: 'power-off' },
} satisfies Record<string, Way>;

export type WayName = keyof typeof WAYS;
export const WAY_NAMES = Object.keys(WAYS) as WayName[];
export const PRODUCT: WayName = 'join-first';
export const way = (name: WayName): Way => WAYS[name];

export const FLAG_SETS = {
  default: { title: "The API server's default flags", flags: {} },
  recommended: { title: 'With the recommended flags', flags: RECOMMENDED_SHUTDOWN_FLAGS },
};

export type FlagSetName = keyof typeof FLAG_SETS;
export const FLAG_SET_NAMES = Object.keys(FLAG_SETS) as FlagSetName[];
