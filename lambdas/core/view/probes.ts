import type { Answered, Instance, ProbeResult } from './types';

export const isAnswered = (result: ProbeResult): result is Answered => result.probe.reached;

/** Every probe of one etcd cluster, the nodes' own first. */
export function probesOf(cluster: string, instances: Instance[]): ProbeResult[] {
  const own: ProbeResult[] = [];
  const relayed: ProbeResult[] = [];
  for (const on of instances) {
    const report = on.answer?.clusters[cluster];
    if (!report) continue;
    own.push({ on, at: on, address: on.record.address, probe: report.local });
    for (const [address, probe] of Object.entries(report.peers)) {
      const holders = instances.filter(
        ({ listing, off, record }) => listing && !off && record.address === address,
      );
      relayed.push({
        on,
        through: address,
        address,
        at: holders.length === 1 ? holders[0] : undefined,
        probe,
      });
    }
  }
  // A command sent to an instance that is about to stop would block all others until it expires.
  return [...own, ...relayed.sort((a, b) => Number(a.on.mayTerminate) - Number(b.on.mayTerminate))];
}
