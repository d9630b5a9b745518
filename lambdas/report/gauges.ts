import type { MetricName } from '../core/metrics';
import { failureTolerance } from '../core/quorum';
import { isHealthy, votersOf, type Cluster, type Situation } from '../core/situation';
import { SECOND } from '../core/time';

export const healthyVoters = (cluster: Cluster): number => votersOf(cluster).filter(isHealthy).length;

export const toleranceOf = (cluster: Cluster): number =>
  Math.max(0, failureTolerance(votersOf(cluster).length, healthyVoters(cluster)));

/** The metrics that describe a situation. */
export function vitals({ nodes, clusters, memory, now }: Situation): Partial<Record<MetricName, number>> {
  const secondsSince = (time = now) => Math.round((now - time) / SECOND);
  const held = nodes.filter((node) => node.held || node.gated);
  const ages = held.map(({ record, gated }) =>
    secondsSince(gated ? record.gatedSince : record.departure?.heldSince),
  );
  const voters = clusters.flatMap(votersOf);
  return {
    HeldHooks: held.length,
    HeldSeconds: Math.max(0, ...ages),
    StalledSeconds: secondsSince(memory.stall?.since),
    ...(clusters.length > 0 && {
      HealthyVoters: Math.min(...clusters.map(healthyVoters)),
      FailureTolerance: Math.min(...clusters.map(toleranceOf)),
      NoVoterInService: Number(
        voters.length > 0 && voters.every(({ node }) => node && node.phase !== 'in-service'),
      ),
    }),
  };
}
