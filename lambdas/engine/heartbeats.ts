import type { Config } from '../config';
import { messageOf } from '../core/errors';
import { hookKey, possibleHooks } from '../core/hooks';
import type { Group, Hook, Observation } from '../core/observation';
import type { Ports } from '../core/ports';
import { lasted, SECOND } from '../core/time';

/** A hook that is not open may be waiting for its turn, so it is asked about more often. */
const BEAT_EVERY = { open: 30 * SECOND, ended: 10 * SECOND };

/**
 * Keeps hooks alive. It needs neither the lease nor the table, so it goes on when they fail. A heartbeat
 * is also the only way to learn whether a waiting instance is waiting for us.
 */
export class Heartbeats {
  private readonly beats = new Map<string, { state: 'open' | 'ended'; at: number }>();
  private readonly errors = new Map<string, string>();

  constructor(
    private readonly ports: Ports,
    private readonly config: Config,
  ) {}

  async beat(groups: Group[]): Promise<Observation['hooks']> {
    const hooks = possibleHooks(groups, this.config);
    const keys = hooks.map(hookKey);
    for (const map of [this.beats, this.errors]) {
      for (const key of map.keys()) if (!keys.includes(key)) map.delete(key);
    }
    await Promise.all(hooks.map((hook) => this.beatOne(hook)));
    return Object.fromEntries([...this.beats].map(([key, { state }]) => [key, state]));
  }

  ended(hook: Hook): void {
    this.beats.set(hookKey(hook), { state: 'ended', at: this.ports.clock.now() });
  }

  /** Fails the run if some hook's latest heartbeat failed, so that a lasting fault raises an alarm. */
  assertBeating(): void {
    const [failure] = this.errors;
    if (failure) throw new Error(`The heartbeat for ${failure[0]} failed: ${failure[1]}`);
  }

  private async beatOne(hook: Hook): Promise<void> {
    const { fleet, clock, telemetry } = this.ports;
    const key = hookKey(hook);
    const last = this.beats.get(key);
    if (last && !lasted(last.at, BEAT_EVERY[last.state], clock.now())) return;
    try {
      this.beats.set(key, { state: await fleet.heartbeat(hook), at: clock.now() });
      this.errors.delete(key);
    } catch (error) {
      this.beats.delete(key);
      this.errors.set(key, messageOf(error));
      telemetry.log('warn', 'A heartbeat failed, and is tried again.', { ...hook, error: messageOf(error) });
    }
  }
}
