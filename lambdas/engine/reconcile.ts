import { needsLook, needsPeers } from '../core/assess/attention';
import type { Config } from '../config';
import { messageOf } from '../core/errors';
import { LeaseLost, type Lease, type Ports } from '../core/ports';
import type { Situation } from '../core/situation';
import { lasted, MINUTE, SECOND } from '../core/time';
import { vitals } from '../report/gauges';
import { decideAndAct } from './act';
import { Heartbeats } from './heartbeats';
import { Ledger } from './ledger';
import { lookAtFleet, lookAtNodes, type Known } from './look';

/** A look that took longer than this describes no single moment, and nothing is decided on it. */
const LONGEST_LOOK = MINUTE;
const FAILED_LOOKS_ALLOWED = 2;
const METRICS_EVERY = 30 * SECOND;

export interface Run {
  /** Names this invocation in the lease. */
  owner: string;
  /** No new step starts after this time. The schedule picks up what is left. */
  deadline: number;
}

/** Observes, decides and does one action, again and again, until there is nothing to do or no time left. */
export async function reconcile(ports: Ports, config: Config, run: Run): Promise<void> {
  const { clock, store, telemetry } = ports;
  const heartbeats = new Heartbeats(ports, config);
  const seen = await lookAtGroups(ports, heartbeats);
  telemetry.metrics({ ReconcilerRuns: 1 });

  const stored = await store.read();
  const situation = await lookAtFleet(ports, config, stored, seen);
  if (needsLook(situation) || situation.memory.outbox.length > 0) {
    const lease = await store.acquire(run.owner, clock.now(), clock.now() + config.leaseSeconds * SECOND);
    if (lease) await underLease(ports, lease, () => work(ports, config, run, heartbeats, lease));
    else telemetry.log('info', 'Another run holds the lease. Heartbeats are sent; the rest is left to it.');
  }
  heartbeats.assertBeating();
}

async function lookAtGroups({ clock, fleet }: Ports, heartbeats: Heartbeats) {
  const startedAt = clock.now();
  const groups = await fleet.groups();
  return { startedAt, groups, hooks: await heartbeats.beat(groups) };
}

async function underLease({ telemetry }: Ports, lease: Lease, job: () => Promise<void>): Promise<void> {
  try {
    await job();
  } catch (error) {
    if (!(error instanceof LeaseLost)) throw error;
    telemetry.log('warn', 'The lease has passed to another run, which carries on from here.');
  } finally {
    await lease.release().catch((error: unknown) => {
      telemetry.log('warn', 'The lease could not be released, and will expire.', { error: messageOf(error) });
    });
  }
}

async function work(
  ports: Ports,
  config: Config,
  run: Run,
  heartbeats: Heartbeats,
  lease: Lease,
): Promise<void> {
  const { clock, telemetry } = ports;
  const ledger = new Ledger(ports, config, lease);
  const report = metricsReporter(ports);
  let withPeers = false;
  let failedLooks = 0;
  let quietPasses = 0;

  const look = async (known: Known): Promise<Situation> => {
    const fleetOnly = await lookAtFleet(ports, config, known, await lookAtGroups(ports, heartbeats));
    const situation = await lookAtNodes(ports, fleetOnly, known, withPeers);
    withPeers = needsPeers(situation);
    const took = situation.now - situation.observation.startedAt;
    // safety: nothing is decided on a look that took too long
    if (took > LONGEST_LOOK)
      throw new Error(`Looking at the cluster took ${took} ms, which is too long to act on.`);
    return situation;
  };

  if (ledger.memory.outbox.length > 0) await ledger.save();
  do {
    const { memory, control } = ledger;
    const seen = await ledger.during(look({ memory, control }).catch((error: unknown) => ({ error })));
    if ('error' in seen) {
      if (++failedLooks > FAILED_LOOKS_ALLOWED || clock.now() >= run.deadline) throw seen.error;
      telemetry.log('warn', 'A look at the cluster failed, and is tried again.', {
        error: messageOf(seen.error),
      });
      await clock.sleep(failedLooks * SECOND);
      continue;
    }
    failedLooks = 0;

    const { situation, decision, moved } = await decideAndAct({ ports, ledger, heartbeats }, seen, control);
    report(situation);
    // With the brake on and no hook to keep alive, the schedule's own pace is enough.
    const resting = decision.code === 'observe-mode' || decision.code === 'paused';
    if (decision.action.kind === 'idle' || (resting && !situation.nodes.some(({ held }) => held))) break;

    quietPasses = moved ? 0 : quietPasses + 1;
    const pause = Math.min(pollInterval(situation, quietPasses), run.deadline - clock.now());
    if (pause > 0) await clock.sleep(pause);
  } while (clock.now() < run.deadline);
  // Stores that the outbox is empty, and whatever the last pass noted after its save.
  await ledger.save();
}

/** Quick while a handover is moving, and slower the longer it stands still, but well within the lease. */
function pollInterval({ memory, config, now }: Situation, quietPasses: number): number {
  if (quietPasses === 0) return 0;
  const still = now - (memory.stall?.since ?? now);
  return Math.min(Math.max(SECOND / 2, still / 10), 30 * SECOND, (config.leaseSeconds * SECOND) / 3);
}

function metricsReporter({ telemetry }: Ports): (situation: Situation) => void {
  let last: { at: number; gauges: string } | undefined;
  return (situation) => {
    const values = vitals(situation);
    const gauges = [
      values.HeldHooks,
      values.HealthyVoters,
      values.FailureTolerance,
      values.NoVoterInService,
    ].join();
    if (last?.gauges === gauges && !lasted(last.at, METRICS_EVERY, situation.now)) return;
    telemetry.metrics(values);
    last = { at: situation.now, gauges };
  };
}
