import { assess } from './assess';
import type { Change } from './change';
import { decide } from './decide';
import type { Observation, Probe } from './model';
import { recordIntent, recordOutcome } from './record';
import type { PlanStep } from './report';
import type { Situation } from './situation';

/** More than any one departure takes, with several etcd clusters on the node. */
const MOST_STEPS = 30;

/**
 * What `decide` would do if the instance were terminated now and every change succeeded, up to the
 * first wait or the end of the hook.
 */
export function planDeparture(present: Situation, instanceId: string): PlanStep[] {
  const { config, now } = present;
  if (!present.nodes.some(({ id, listing }) => id === instanceId && listing)) {
    return [{ action: 'none', code: 'not-managed', message: `${instanceId} is in no managed group.` }];
  }
  const control = { paused: present.paused ? { at: now, by: '' } : undefined, requests: [] };
  const observation = structuredClone(present.observation);
  for (const instance of observation.groups.flatMap(({ instances }) => instances)) {
    if (instance.id === instanceId) instance.lifecycleState = 'Terminating:Wait';
  }

  const steps: PlanStep[] = [];
  let { memory } = present;
  while (steps.length < MOST_STEPS) {
    const situation = assess(observation, { memory, control }, config, now);
    const decision = decide(situation);
    const { action, code, message } = decision;
    const kind = action.kind === 'follow-up' ? 'wait' : action.kind;
    steps.push({ action: action.kind === 'change' ? action.change.verb : kind, code, message });
    if (action.kind !== 'change' && action.kind !== 'note') break;

    recordIntent(situation, decision);
    if (action.kind === 'change') {
      recordOutcome(situation, { status: 'done', detail: '' });
      suppose(observation, action.change);
    }
    ({ memory } = situation);
  }
  return steps;
}

/** Makes the observation what it would be after the change. */
function suppose(observation: Observation, change: Change): void {
  if (change.verb !== 'move-leader' && change.verb !== 'remove-member') return;
  const probes = (observation.reports ?? []).flatMap((report): Probe[] => {
    const cluster = report.answered ? report.clusters[change.cluster] : undefined;
    return cluster ? [cluster.local, ...Object.values(cluster.peers)] : [];
  });
  for (const probe of probes) {
    if (!probe.reached) continue;
    if (change.verb === 'move-leader') probe.status.leader = change.member;
    else probe.members = probe.members?.filter(({ id }) => id !== change.member);
  }
}
