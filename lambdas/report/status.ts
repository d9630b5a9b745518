import { clusterFindings } from './cluster-findings';
import type { Finding, MemberReport, StatusReport } from './schemas';
import { isHealthy, votersOf, type Cluster, type EtcdMember, type Situation } from '../core/situation';
import { lowestVersion, minorOf } from '../core/versions';
import { healthyVoters, toleranceOf } from './gauges';

export function statusOf(situation: Situation, groupFindings: Finding[]): StatusReport {
  const { now, paused, wanted, clusters, nodes, memory } = situation;
  const { wait } = memory;
  const isWhole = (cluster: Cluster) =>
    cluster.quorum &&
    cluster.members.every(isHealthy) &&
    cluster.members.filter(({ node }) => node).length >= wanted;
  const isOnItsWay = nodes.some(
    ({ leaving, listing, phase, members }) =>
      leaving && (members.length > 0 || (listing && phase !== 'parked')),
  );

  return {
    at: now,
    paused,
    wanted,
    whole: clusters.every(isWhole) && !isOnItsWay,
    clusters: clusters.map((cluster) => ({
      name: cluster.name,
      pinnedId: cluster.id ?? null,
      foreignIds: cluster.foreign.map(({ node, clusterId }) => ({ instanceId: node.id, clusterId })),
      quorum: cluster.quorum,
      version: minorOf(lowestVersion(cluster.members.map(({ record }) => record.version))) ?? null,
      voters: votersOf(cluster).length,
      healthyVoters: healthyVoters(cluster),
      failureTolerance: toleranceOf(cluster),
    })),
    members: clusters.flatMap((cluster) => cluster.members.map((member) => memberReport(cluster, member))),
    instances: nodes.flatMap(({ id, record, listing, held, gated, answer }) =>
      listing
        ? {
            instanceId: id,
            group: record.group,
            zone: listing.zone,
            lifecycleState: listing.lifecycleState,
            launchedAt: record.launchedAt ?? null,
            heldSince: (held ? record.departure?.heldSince : gated ? record.gatedSince : null) ?? null,
            prepared: record.handover?.preparedAt !== undefined,
            certificateExpiresAt: answer?.certificateExpiresAt ?? null,
            missingShutdownFlags: answer?.missingShutdownFlags,
          }
        : [],
    ),
    waiting: wait ? { ...wait, instanceId: wait.instanceId ?? null } : null,
    findings: [...groupFindings, ...clusterFindings(situation)],
  };
}

function memberReport({ leader }: Cluster, member: EtcdMember): MemberReport {
  const { status, node } = member;
  return {
    cluster: member.cluster,
    id: member.id,
    name: member.record.name,
    instanceId: node?.id ?? null,
    zone: node?.listing?.zone ?? null,
    leader: member === leader,
    learner: member.learner,
    healthy: isHealthy(member),
    health: member.health,
    detail: member.detail || null,
    version: member.record.version ?? null,
    lag: status && leader?.status ? Math.max(0, leader.status.commitIndex - status.appliedIndex) : null,
  };
}
