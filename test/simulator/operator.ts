import { MINUTE } from '../../lambdas/core/time';
import { status } from '../../lambdas/engine/audit';
import type { StatusReport } from '../../lambdas/report/schemas';
import { InjectedFault, Invocation } from './invocation';
import { RUNBOOK, type Desk } from './runbook';
import type { World } from './world';

/** Runs `status` once a minute, and follows the runbook for each code that it has shown twice running. */
export class Operator {
  /** The reason for holding that `status` last gave. */
  reason?: string;
  private codes: string[] = [];
  private readonly asked = new Map<string, number>();

  constructor(private readonly world: World) {}

  async spendAMinute(): Promise<void> {
    const { world } = this;
    const end = world.clock.now() + MINUTE;
    const report = await this.status();
    if (report) {
      const before = this.codes;
      this.reason = report.waiting?.code;
      this.codes = [...new Set(report.findings.map(({ code }) => code))];
      if (this.reason) this.codes.push(this.reason);
      if (!report.whole) this.codes.push('not-whole');
      const desk: Desk = { world, status: report, asked: this.asked };
      const entries = this.codes
        .filter((code) => before.includes(code))
        .flatMap((code) => RUNBOOK[code] ?? []);
      for (const follow of new Set(entries)) await follow(desk);
    }
    await world.clock.run(end - world.clock.now());
  }

  private async status(): Promise<StatusReport | undefined> {
    const { world } = this;
    if (world.lambdasDown) return undefined;
    let report: StatusReport | undefined;
    let ended = false;
    world.clock.wake(() => {
      void status(new Invocation(world).ports(), world.config)
        .then(
          (result) => (report = result),
          (error: Error) =>
            error instanceof InjectedFault ||
            world.oracle.violated('Any crash', `status threw ${error.stack}`),
        )
        .then(() => (ended = true));
    });
    await world.clock.run(MINUTE, () => ended);
    return report;
  }
}
