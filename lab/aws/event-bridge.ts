import { randomUUID } from 'node:crypto';
import { ACCOUNT, groupArn, REGION } from './account';
import type { BusEvent } from './auto-scaling';
import type { Timers } from './timers';

export interface Rule {
  pattern?: unknown;
  /** `rate(...)`. */
  schedule?: string;
  deliver(event: object): void;
}

/** The delay of each copy of an event: `[]` loses it, `[5000]` makes it late, `[0, 0]` doubles it. */
export type EventMeddler = (event: { 'detail-type': string; detail: object }) => number[] | void;

const MINUTES: Record<string, number> = { minute: 1, hour: 60, day: 1440 };

/** Exact values and prefixes. Any other filter throws, so that it cannot pass for a match. */
export function matches(pattern: unknown, value: unknown): boolean {
  if (!Array.isArray(pattern)) {
    const fields = (value ?? {}) as Record<string, unknown>;
    return Object.entries(pattern as object).every(([key, inner]) => matches(inner, fields[key]));
  }
  return pattern.some((filter: unknown) => {
    if (typeof filter !== 'object' || filter === null) return [value].flat().includes(filter);
    if ('prefix' in filter) return typeof value === 'string' && value.startsWith(String(filter.prefix));
    throw new Error(`The lab's EventBridge does not know the filter ${JSON.stringify(filter)}`);
  });
}

export class EventBridge {
  private readonly rules = new Map<string, Rule & { cancel?: () => void }>();
  private readonly meddlers = new Set<EventMeddler>();

  constructor(
    private readonly timers: Timers,
    private readonly minuteMilliseconds: number,
  ) {}

  putRule(ruleArn: string, rule: Rule): void {
    this.deleteRule(ruleArn);
    if (rule.schedule === undefined) return void this.rules.set(ruleArn, rule);
    const [, count, unit = ''] = /^rate\((\d+) (minute|hour|day)s?\)$/.exec(rule.schedule) ?? [];
    if (!count) throw new Error(`The lab's EventBridge does not know the schedule ${rule.schedule}`);
    const cancel = this.timers.every(Number(count) * MINUTES[unit]! * this.minuteMilliseconds, () =>
      this.send(rule, envelope('aws.events', 'Scheduled Event', [ruleArn], {})),
    );
    this.rules.set(ruleArn, { ...rule, cancel });
  }

  deleteRule(ruleArn: string): void {
    this.rules.get(ruleArn)?.cancel?.();
    this.rules.delete(ruleArn);
  }

  publish({ source, detailType, group, detail }: BusEvent): void {
    const event = envelope(source, detailType, group ? [groupArn(group)] : [], detail);
    for (const rule of this.rules.values()) {
      if (rule.pattern && matches(rule.pattern, event)) this.send(rule, event);
    }
  }

  /** Asked for each delivery, a schedule's `Scheduled Event` too. Returns its remover. */
  interfere(meddler: EventMeddler): () => void {
    this.meddlers.add(meddler);
    return () => void this.meddlers.delete(meddler);
  }

  private send(rule: Rule, event: ReturnType<typeof envelope>): void {
    let delays: number[] | void = undefined;
    for (const meddler of [...this.meddlers]) delays ??= meddler(event);
    for (const delay of delays ?? [0]) this.timers.after(delay, () => rule.deliver(event));
  }
}

const envelope = (source: string, detailType: string, resources: string[], detail: object) => ({
  version: '0',
  id: randomUUID(),
  source,
  'detail-type': detailType,
  account: ACCOUNT,
  region: REGION,
  time: new Date().toISOString().replace(/\.\d+/, ''),
  resources,
  detail,
});
