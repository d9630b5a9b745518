import { launchHookName } from '../../config';
import { hookKey } from '../hooks';
import { isLeaving, phaseOf, type Phase } from '../lifecycle';
import { journal, type InstanceRecord } from '../stored';
import type { Machine } from '../observation';
import type { Context, Node } from '../situation';
import { lasted, LONGEST_GAP_WHILE_DOWN, MINUTE } from '../time';

/** By then a completion that we set out to make has either happened or never will. */
const RELEASE_DOUBT = 3 * MINUTE;

/** Joins Auto Scaling's, EC2's and the nodes' word on each instance, and keeps its record current. */
export function assessNodes(context: Context, preparing: string[]): Node[] {
  const { observation, memory, config, now } = context;
  for (const group of observation.groups) {
    for (const { id } of group.instances) {
      const record = (memory.instances[id] ??= { group: group.name, firstSeenAt: now, aliases: [] });
      record.group = group.name;
    }
  }

  return Object.entries(memory.instances).map(([id, record]) => {
    const group = observation.groups.find(({ name }) => name === record.group);
    const listing = group?.instances.find((instance) => instance.id === id);
    const machine = observation.machines.find((candidate) => candidate.id === id);
    const report = observation.reports?.find(({ instanceId }) => instanceId === id);
    if (machine) rememberMachine(record, machine, now);
    record.missingSince = listing ? undefined : (record.missingSince ?? now);

    if (observation.reports) {
      const since = lasted(memory.lookedAt, LONGEST_GAP_WHILE_DOWN, now) ? undefined : record.silentSince;
      record.silentSince = report?.answered ? undefined : (since ?? now);
    }

    const gone = record.goneAt !== undefined;
    const phase = listing
      ? phaseOf(listing.lifecycleState)
      : gone || record.departure
        ? 'released'
        : 'missing';
    const hook = observation.hooks[hookKey({ instanceId: id, name: config.hookName })];
    const gate = observation.hooks[hookKey({ instanceId: id, name: launchHookName(config) })];
    trackDeparture(context, id, phase, hook);

    const held = phase === 'waiting' && hook !== 'ended';
    const gated = config.launchGate && (gate === 'open' || (phase === 'gated' && gate === undefined));
    if (record.gatedSince === undefined)
      record.gateObserveOnly = (gated && config.mode === 'observe') || undefined;
    record.gatedSince = gated ? (record.gatedSince ?? now) : undefined;
    const off = gone || machine?.state === 'stopping' || machine?.state === 'stopped';
    const isPreparing = preparing.includes(id) && !isLeaving(phase);
    const promised = record.departure?.releasedAt ?? record.handover?.preparedAt;

    return {
      id,
      record,
      group,
      listing,
      phase,
      state: machine?.state,
      gone,
      off,
      leaving: isLeaving(phase) || gone || isPreparing,
      held,
      gated,
      preparing: isPreparing,
      doomed: off || phase === 'missing' || promised !== undefined || (isLeaving(phase) && !held),
      answer: report?.answered ? report : undefined,
      silence: report?.answered
        ? undefined
        : (report?.detail ?? `EC2 says ${machine?.state ?? 'nothing of it'}`),
      members: [],
    };
  });
}

function rememberMachine(record: InstanceRecord, machine: Machine, now: number): void {
  record.launchedAt = machine.launchedAt;
  // A terminated instance loses its address, which is just when we need it.
  if (machine.address) Object.assign(record, { address: machine.address, aliases: machine.aliases });
  if (machine.state === 'shutting-down' || machine.state === 'terminated') record.goneAt ??= now;
}

function trackDeparture(context: Context, id: string, phase: Phase, hook?: 'open' | 'ended'): void {
  const { observation, memory, config, now } = context;
  const record = memory.instances[id]!;
  if (!isLeaving(phase)) {
    // The same instance is back, from the warm pool or with a new root volume.
    if (record.departure && (phase === 'launching' || phase === 'gated' || phase === 'in-service')) {
      Object.assign(record, {
        departure: undefined,
        voted: undefined,
        removed: undefined,
        join: undefined,
        tidy: undefined,
      });
      record.firstSeenAt = now;
    }
    return;
  }

  // A retained instance that is let go may run the hook a second time.
  if (record.departure?.parked && (phase === 'draining' || phase === 'waiting')) record.departure = undefined;
  const departure = (record.departure ??= { since: now });
  if (phase === 'parked') departure.parked = true;
  if (phase === 'waiting' && departure.heldSince === undefined) {
    departure.heldSince = now;
    departure.observeOnly = config.mode === 'observe';
    journal(memory, {
      at: now,
      kind: 'hook',
      code: 'held',
      instanceId: id,
      message: `${id} is waiting to leave.`,
    });
  }
  if (hook === 'open') {
    departure.opened = true;
    if (lasted(departure.releasedAt, RELEASE_DOUBT, observation.startedAt)) departure.releasedAt = undefined;
  }

  // "Ended" on a hook that was never open may only mean that another tool's hook has the first turn.
  const over = phase === 'released' || phase === 'parked' || (departure.opened && hook === 'ended');
  if (over && departure.releasedAt === undefined && !departure.lost && record.voted) {
    departure.lost = true;
    const message = `The hook of ${id} ended without us: it timed out, something else completed it, or it never ran.`;
    journal(memory, { at: now, kind: 'hook', code: 'hook-lost', instanceId: id, message });
  }
}
