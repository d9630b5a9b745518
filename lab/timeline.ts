import { setTimeout as sleep } from 'node:timers/promises';
import type { Happening } from './aws/auto-scaling';
import type { NodeEvent } from './nodes/types';

/** `function` and `caller` are `reconcile` or `audit`. Whoever else calls AWS is `admin`. */
export type Occurrence =
  | Happening
  | ({ type: 'node' } & Omit<NodeEvent, 'at'>)
  /** Recorded when it is answered. `error` is the code, or the fault that took the reply. */
  | { type: 'call'; caller: string; service: string; operation: string; error?: string }
  | {
      type: 'command';
      phase: 'sent' | 'started' | 'ended';
      commandId: string;
      instanceId: string;
      parameters: Record<string, string>;
      status: string;
      stdout?: string;
      stderr?: string;
    }
  | { type: 'invocation'; function: string; phase: 'started' | 'ended'; requestId: string; error?: string }
  /** `fields` is the whole line, where it is JSON. */
  | { type: 'log'; function: string; level: string; message: string; fields: Record<string, unknown> }
  | { type: 'metric'; namespace: string; name: string; dimensions: Record<string, string>; value: number }
  /** `name` is the alarm's logical id. */
  | { type: 'alarm'; name: string; metric: string; state: 'OK' | 'ALARM' | 'INSUFFICIENT_DATA' }
  /** Published to an SNS topic, by a Lambda or by an alarm. */
  | { type: 'message'; topicArn: string; subject: string; message: string }
  | { type: 'stack'; name: string; status: string; reason?: string };

export type LabEvent = Occurrence & { at: number };
export type EventOf<T extends LabEvent['type']> = Extract<LabEvent, { type: T }>;

/** A lab that is left running for days forgets its oldest events. */
const KEPT = 200_000;

/** Everything that happens in a lab, in order. */
export class Timeline {
  readonly events: LabEvent[] = [];
  private readonly listeners = new Set<(event: LabEvent) => void>();

  record(occurrence: Occurrence): void {
    const event = { ...occurrence, at: Date.now() };
    if (this.events.push(event) > KEPT) this.events.splice(0, KEPT / 2);
    for (const listener of [...this.listeners]) listener(event);
  }

  /** The listener runs synchronously, so it must not call the Auto Scaling model. Returns its remover. */
  subscribe(listener: (event: LabEvent) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  of<T extends LabEvent['type']>(type: T): EventOf<T>[] {
    return this.events.filter((event): event is EventOf<T> => event.type === type);
  }

  /** The first event that fits, from `since` on, whether it has happened yet or not. */
  async waitFor<T extends LabEvent['type']>(
    type: T,
    fits: (event: EventOf<T>) => boolean = () => true,
    { seconds = 60, since = 0, signal }: { seconds?: number; since?: number; signal?: AbortSignal } = {},
  ): Promise<EventOf<T>> {
    const past = this.of(type).find((event) => event.at >= since && fits(event));
    if (past) return past;
    const over = new AbortController();
    const late = sleep(seconds * 1000, undefined, {
      signal: AbortSignal.any([over.signal, signal ?? over.signal]),
    });
    const found = new Promise<EventOf<T>>((resolve) => {
      const unsubscribe = this.subscribe((event) => {
        if (event.type === type && fits(event as EventOf<T>)) resolve(event as EventOf<T>);
      });
      over.signal.addEventListener('abort', unsubscribe);
    });
    const event = await Promise.race([found, late]).finally(() => over.abort());
    if (!event) throw new Error(`No ${type} event within ${seconds} s fitted ${fits.toString()}`);
    return event;
  }
}
