import type { MetricName } from '../core/metrics';
import { isHealthy, majority, votersOf, type Cluster, type View } from '../core/view';
import { SECOND } from '../core/time';

export const healthyVoters = (cluster: Cluster): number => votersOf(cluster).filter(isHealthy).length;

export const toleranceOf = (cluster: Cluster): number =>
  Math.max(0, healthyVoters(cluster) - majority(votersOf(cluster).length));

/** The metrics that describe a view. */
export function gaugesOf({ instances, clusters, state, now }: View): Partial<Record<MetricName, number>> {
  const secondsSince = (time = now) => Math.round((now - time) / SECOND);
  const held = instances.filter((instance) => instance.held || instance.gated);
  const ages = held.map(({ record, gated }) =>
    secondsSince((gated ? record.launchHook : record.departure?.hook)?.since),
  );
  const voters = clusters.flatMap(votersOf);
  return {
    HeldHooks: held.length,
    HeldSeconds: Math.max(0, ...ages),
    StalledSeconds: secondsSince(state.stall?.since),
    ...(clusters.length > 0 && {
      HealthyVoters: Math.min(...clusters.map(healthyVoters)),
      FailureTolerance: Math.min(...clusters.map(toleranceOf)),
      NoVoterInService: Number(
        voters.length > 0 && voters.every(({ instance }) => instance && instance.phase !== 'in-service'),
      ),
    }),
  };
}
