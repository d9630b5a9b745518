import { assess } from '../core/assess';
import { retiresToo } from '../core/command';
import { decide } from '../core/decide';
import { copyOf } from '../core/stored';
import { recordIntent, recordOutcome } from '../core/record';
import type { PlanStep } from './schemas';
import type { Situation } from '../core/situation';
import { supposeChange, supposeJoin, supposeLaunch, supposePeersReached } from './suppose';

/** More than any one departure takes, with several etcd clusters on the node. */
const MOST_STEPS = 30;

/**
 * What `decide` would do if the instance were terminated now, every change succeeded and a sound replacement
 * came. It ends with the hook, or at the first wait that no replacement would end.
 */
export function planDeparture(present: Situation, instanceId: string): PlanStep[] {
  const node = present.nodes.find(({ id, listing }) => id === instanceId && listing);
  if (!node)
    return [{ action: 'none', code: 'not-managed', message: `${instanceId} is in no managed group.` }];

  const { now } = present;
  let { memory, config } = present;
  const control = { paused: present.paused ? { at: now, by: '' } : undefined, requests: [] };
  const observation = copyOf(present.observation);
  const group = observation.groups.find(({ name }) => name === node.record.group)!;
  group.instances.find(({ id }) => id === instanceId)!.lifecycleState = 'Terminating:Wait';
  if (config.apiServer.kind === 'with-etcd') supposePeersReached(observation, present, instanceId);
  // An instance that is already leaving has whatever replacement it is going to get.
  let replaceable = !node.leaving && config.identity === 'replace' && !group.suspended.includes('Launch');
  if (replaceable) supposeLaunch(observation, group, now);

  const steps: PlanStep[] = [];
  for (let n = 0; n < MOST_STEPS; n++) {
    const situation = assess(observation, { memory, control }, config, now);
    const decision = decide(situation);
    const { action, code, message } = decision;
    const kind = action.kind === 'follow-up' ? 'wait' : action.kind;
    steps.push({ action: action.kind === 'change' ? action.change.verb : kind, code, message });
    ({ memory } = situation);

    if (action.kind === 'change' || action.kind === 'note') {
      recordIntent(situation, decision);
      if (action.kind === 'note') continue;
      recordOutcome(situation, { status: 'done', detail: '', retired: retiresToo(action.change) });
      supposeChange(observation, action.change);
    } else if (replaceable && code === 'awaiting-replacement') {
      supposeJoin(observation, situation);
      replaceable = false;
      // The wait above stands for these too.
      config = { ...config, settleSeconds: 0, apiEndpoint: undefined };
    } else break;
  }
  return steps;
}
