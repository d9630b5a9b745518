import type { Answer, Probe } from '../observation';
import type { Node, Route } from '../situation';

/** One probe of one address, by one node. */
export interface Sighting extends Route {
  address?: string;
  /** The instance that has that address now. */
  at?: Node;
  probe: Probe;
}

export type Contact = Sighting & { probe: Answer };

export const isContact = (sighting: Sighting): sighting is Contact => sighting.probe.reached;

/** Every probe of one etcd cluster, the nodes' own first. */
export function sightingsOf(cluster: string, nodes: Node[]): Sighting[] {
  const own: Sighting[] = [];
  const relayed: Sighting[] = [];
  for (const on of nodes) {
    const report = on.answer?.clusters[cluster];
    if (!report) continue;
    own.push({ on, at: on, address: on.record.address, probe: report.local });
    for (const [address, probe] of Object.entries(report.peers)) {
      const holders = nodes.filter((node) => node.listing && !node.off && node.record.address === address);
      relayed.push({
        on,
        through: address,
        address,
        at: holders.length === 1 ? holders[0] : undefined,
        probe,
      });
    }
  }
  // An order sent to a node that is about to stop would block all others until it expires.
  return [...own, ...relayed.sort((a, b) => Number(a.on.doomed) - Number(b.on.doomed))];
}
