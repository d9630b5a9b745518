import { assess } from '../core/assess';
import { START_WITHIN_SECONDS, type Outcome } from '../core/command';
import type { Control } from '../core/control';
import { decide } from '../core/decide';
import type { Decision } from '../core/decide/decision';
import { messageOf } from '../core/errors';
import type { Ports } from '../core/ports';
import { REASONS, type ReasonCode } from '../core/explain';
import { recordDone, recordIntent, recordOutcome } from '../core/record';
import type { Situation } from '../core/situation';
import { duration, lasted, MINUTE, SECOND } from '../core/time';
import type { Heartbeats } from './heartbeats';
import type { Ledger } from './ledger';

/** While the reason for a stall keeps changing, the topic hears of it no more often than this. */
const NOTIFY_AT_MOST_EVERY = 5 * MINUTE;

const STEPS_PER_LOOK = 5;

interface Hands {
  ports: Ports;
  ledger: Ledger;
  heartbeats: Heartbeats;
}

/** Decides on one look, and again on the same look after each step that leaves it true. */
export async function decideAndAct(hands: Hands, seen: Situation, control: Control) {
  let situation = seen;
  let decision = decide(situation);
  for (let steps = 1; ; steps++) {
    hands.ledger.memory = situation.memory;
    const moved = await act(hands, situation, decision);
    const last = { situation, decision, moved };
    const noted = decision.action.kind === 'note';
    if (steps > STEPS_PER_LOOK || !(noted || retiredForGood(situation, decision))) return last;

    situation = assess(seen.observation, { memory: situation.memory, control }, seen.config, seen.now);
    decision = decide(situation);
    const lettingGo = decision.action.kind === 'complete' && decision.instanceId === last.decision.instanceId;
    // safety: after an order, the look from before it serves only to let that node go
    if (!noted && !lettingGo) return last;
  }
}

/**
 * Whether an etcd has just been retired that a look had already shown to be removed. No member notices that, so
 * the next look, an SSM round trip later, would say the same.
 */
function retiredForGood({ config, memory }: Situation, { action }: Decision): boolean {
  // safety: a service such as k3s may have joined again before it was stopped
  if (config.etcdService.units.length > 0) return false;
  return action.kind === 'change' && action.change.verb === 'retire' && !memory.pending;
}

/** Carries out one decision. Returns whether something moved, so that the next look should follow at once. */
async function act(hands: Hands, situation: Situation, decision: Decision): Promise<boolean> {
  const { ports, ledger, heartbeats } = hands;
  const { action } = decision;
  const later = () => ({ ...situation, now: ports.clock.now() });

  recordIntent(situation, decision);
  // safety: what we are about to do is stored first, and only by the holder of the lease
  if (action.kind !== 'note') await ledger.save();
  // The save has just brought the operators' latest word.
  const braked = ledger.control.paused !== undefined && decision.requestId === undefined;

  switch (action.kind) {
    case 'idle':
      return false;
    case 'note':
      await ledger.save();
      return true;
    case 'wait':
      await notifyIfStalled(ports, situation);
      return false;

    case 'change':
    case 'follow-up': {
      const first = action.kind === 'change';
      const { change, expiresAt, decidedAt } = situation.memory.pending!;
      const outcome: Outcome = braked
        ? { status: 'undelivered', detail: 'paused' }
        : await ledger.during(ports.etcd.apply({ change, expiresAt }));
      // safety: a copy that was not delivered says nothing of an earlier one
      if (outcome.status === 'undelivered' && !first) return false;
      // safety: an order with no definite result stays pending
      if (outcome.status === 'unknown') return false;
      recordOutcome(later(), outcome);
      await ledger.save();
      ports.telemetry.metrics({ StepSeconds: (ports.clock.now() - decidedAt) / SECOND });
      return true;
    }

    case 'complete':
      if (braked) return true;
      // Auto Scaling takes no expiry, so this stands in for the one that a node would check.
      // safety: a hook is not completed on a stale look
      if (lasted(situation.now, START_WITHIN_SECONDS * SECOND, ports.clock.now())) return true;
      // "Ended" is fine too: the SDK may have resent a call that succeeded.
      await ports.fleet.complete(action.hook, action.result);
      heartbeats.ended(action.hook);
      break;
    case 'cancel-refresh':
      for (const group of action.groups) await ports.fleet.cancelRefresh(group);
  }
  recordDone(later(), decision);
  await ledger.save();
  return true;
}

/** An alarm's text is fixed, so the live reason goes to the topic from here. */
async function notifyIfStalled({ telemetry }: Ports, { memory, config, now }: Situation): Promise<void> {
  const { stall, wait } = memory;
  if (!stall || !wait || !lasted(stall.since, config.stallMinutes * MINUTE, now)) return;
  const { notified } = stall;
  if (notified && (notified.code === wait.code || !lasted(notified.at, NOTIFY_AT_MOST_EVERY, now))) return;

  const lines = [
    `Instance: ${wait.instanceId ?? 'none'}`,
    `No progress for ${duration(now - stall.since)}.`,
    `Reason (${wait.code}): ${wait.message}`,
    `What to do: ${REASONS[wait.code as ReasonCode]}`,
    `See docs/runbook.md#${wait.code}`,
  ];
  try {
    await telemetry.notify(`Handover stalled: ${wait.code}`, lines.join('\n'));
    stall.notified = { code: wait.code, at: now };
  } catch (error) {
    telemetry.log('warn', 'The stall could not be published, and is tried again.', {
      error: messageOf(error),
    });
  }
}
