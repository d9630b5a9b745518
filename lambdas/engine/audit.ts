import type { Config } from '../config';
import { groupFindings } from '../report/group-findings';
import { planDeparture } from '../report/plan';
import type { Ports } from '../core/ports';
import type { PlanStep, StatusReport } from '../report/schemas';
import type { Node, Situation } from '../core/situation';
import { statusOf } from '../report/status';
import { vitals } from '../report/gauges';
import { lookAtFleet, lookAtNodes } from './look';

/** Everything here only reads the cluster. */

/** Refreshes the map of instances to members, and publishes what would endanger the next roll. */
export async function audit(ports: Ports, config: Config): Promise<StatusReport> {
  const { store, telemetry } = ports;
  const { situation, revision } = await survey(ports, config);
  // Refused while the reconciler is at work, and then the reconciler keeps the map fresh itself.
  await store.offer(situation.memory, revision, situation.now);

  const report = await reportOn(ports, situation);
  for (const { message, ...fields } of report.findings)
    telemetry.log('warn', message, { kind: 'finding', ...fields });
  const { HealthyVoters, FailureTolerance, NoVoterInService } = vitals(situation);
  // A metric is billed while it is sent, and this one's alarm takes silence for health.
  if (NoVoterInService) telemetry.metrics({ NoVoterInService });
  telemetry.metrics({ HealthyVoters, FailureTolerance, Findings: report.findings.length });
  return report;
}

export async function status(ports: Ports, config: Config): Promise<StatusReport> {
  return reportOn(ports, (await survey(ports, config)).situation);
}

export async function plan(ports: Ports, config: Config, instanceId: string): Promise<PlanStep[]> {
  return planDeparture((await survey(ports, config)).situation, instanceId);
}

/** The instances that deleting the hooks would terminate, and that are, or may be, members. */
export async function heldMembers(ports: Ports, config: Config): Promise<string[]> {
  const { situation: fleetOnly, stored } = await surveyFleet(ports, config);
  // A launch hook that is deleted abandons its instances, which may have joined by now.
  // One that is still leaving its load balancer, or is being prepared, would never meet its hook.
  const isHeld = ({ held, gated, preparing, phase, gone }: Node) =>
    (held || gated || preparing || phase === 'draining') && !gone;
  if (!fleetOnly.nodes.some(isHeld)) return [];

  const { nodes, clusters } = await lookAtNodes(ports, fleetOnly, stored, false);
  const certain = clusters.every(({ quorum, members }) => quorum && members.every(({ node }) => node));
  return nodes.filter((node) => isHeld(node) && (node.members.length > 0 || !certain)).map(({ id }) => id);
}

async function surveyFleet(ports: Ports, config: Config) {
  const stored = await ports.store.read();
  const seen = { startedAt: ports.clock.now(), groups: await ports.fleet.groups(), hooks: {} };
  return { stored, situation: await lookAtFleet(ports, config, stored, seen) };
}

async function survey(ports: Ports, config: Config) {
  const { stored, situation } = await surveyFleet(ports, config);
  return { revision: stored.revision, situation: await lookAtNodes(ports, situation, stored, false) };
}

async function reportOn({ fleet }: Ports, situation: Situation): Promise<StatusReport> {
  const { groups } = situation.observation;
  const hooks = await Promise.all(
    groups.map(async ({ name }) => [name, await fleet.hookDefinitions(name)] as const),
  );
  return statusOf(situation, groupFindings(situation.config, groups, Object.fromEntries(hooks)));
}
