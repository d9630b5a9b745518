import { TerminateInstanceInAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import type { JournalEntry } from '../../lambdas/core/journal';
import type { StatusReport } from '../../lambdas/report/schemas';
import { explain } from '../errors';
import { timeOfDay } from '../format';
import { editRoll, type Roll } from '../records';
import { shortfalls } from '../report';
import { journalLine, RENEW_MILLISECONDS, ticketFor, wake, type Context, type Ticket } from '../requests';
import { styled } from '../terminal';
import { followJournal, poll } from '../waiting';
import { isStaying, next, queue, restIsSound, type Rules } from './next';

/** A roll outlasts a throttled call or a dropped connection. */
const FAILURES_IN_A_ROW = 5;

type Look<T> = (status: StatusReport, entries: JournalEntry[]) => Promise<T | undefined> | T | undefined;

/** Carries a recorded roll to its end. */
export class RollRun {
  private lastReason = '';
  private terminationUnseen = false;

  private constructor(
    private readonly context: Context,
    private readonly roll: Roll,
    private readonly rules: Rules,
    private readonly timeoutMinutes: number,
    private readonly news: () => Promise<JournalEntry[]>,
  ) {}

  static async complete(context: Context, roll: Roll, rules: Rules, timeoutMinutes: number): Promise<void> {
    const news = await followJournal(context.deployment.table);
    return new RollRun(context, { ...roll }, rules, timeoutMinutes, news).run();
  }

  private async run(): Promise<void> {
    for (;;) {
      const step = await this.until((status) => {
        const step = next(status, this.roll, this.rules);
        if (step.do === 'wait') return this.waiting(step.because);
        return { ...step, left: queue(status, this.roll.instances, this.rules).length };
      });
      if (step.do === 'finish') return this.record(() => undefined);

      const total = this.roll.instances.length;
      this.say(`Node ${total - step.left + 1} of ${total}: ${step.instanceId} (${step.because})`);
      this.roll.current = step.instanceId;
      await this.record(() => this.roll);
      await (step.prepare ? this.prepareAndTerminate(step.instanceId) : this.terminate(step.instanceId));
    }
  }

  private async prepareAndTerminate(instanceId: string): Promise<void> {
    const ticket = ticketFor(this.context, { kind: 'prepare', instanceId });
    try {
      await ticket.file();
      await wake(this.context);
      if (await this.untilPrepared(instanceId, ticket)) {
        await this.record(() => this.roll);
        await this.terminate(instanceId);
      }
    } finally {
      // Withdrawing starts the API server again, which must not happen to a node that is about to go.
      if (!this.terminationUnseen) await ticket.withdraw().then(() => wake(this.context));
    }
  }

  /** False if somebody else terminated it meanwhile. */
  private untilPrepared(instanceId: string, ticket: Ticket): Promise<boolean> {
    let filedAt = Date.now();
    return this.until(async (status, entries) => {
      const refusal = entries.find(({ request }) => request?.id === ticket.id && !request.granted);
      if (refusal) throw new Error(`${instanceId} could not be prepared: ${refusal.message}`);
      const instance = status.instances.find((candidate) => candidate.instanceId === instanceId);
      if (!instance || !isStaying(instance)) return false;
      if (instance.prepared && !status.paused && restIsSound(status, instanceId)) return true;
      if (Date.now() - filedAt > RENEW_MILLISECONDS) {
        filedAt = Date.now();
        await ticket.file();
      }
      if (status.paused) return this.waiting('etcd-handover is paused');
      return this.waiting(
        instance.prepared ? shortfalls(status).join('; ') : `${instanceId} is being prepared`,
      );
    });
  }

  /** Returns once Auto Scaling shows it, so that the next look cannot mistake the cluster for whole. */
  private async terminate(InstanceId: string): Promise<void> {
    const { deployment, terminal } = this.context;
    const stays = ({ instances }: StatusReport) =>
      instances.some((instance) => instance.instanceId === InstanceId && isStaying(instance));
    terminal.signal.throwIfAborted();
    this.terminationUnseen = true;
    try {
      await deployment.aws.autoScaling.send(
        new TerminateInstanceInAutoScalingGroupCommand({ InstanceId, ShouldDecrementDesiredCapacity: false }),
      );
    } catch (error) {
      // A resent call, or a resumed roll, can be refused because the first call worked.
      if (stays(await deployment.status())) {
        // Only a refusal says that it will not show after all.
        const { httpStatusCode = 500 } =
          (error as { $metadata?: { httpStatusCode?: number } }).$metadata ?? {};
        this.terminationUnseen = httpStatusCode >= 500;
        throw error;
      }
    }
    this.say(`Terminating ${InstanceId}`);
    await this.until((status) =>
      stays(status) ? this.waiting(`Auto Scaling does not show the termination of ${InstanceId} yet`) : true,
    );
    this.terminationUnseen = false;
  }

  /** Throws if a later run has taken the roll over. */
  private record(change: () => Roll | undefined): Promise<void> {
    return editRoll(this.context.deployment.table, (stored) => {
      const changed = change();
      if (stored?.runner === this.roll.runner || (!stored && !changed)) return changed;
      throw new Error('Another "etcd-handover roll" has taken over, so this one stops.');
    });
  }

  /** Looks at the cluster, and shows the journal, until `look` has what it wants. */
  private async until<T>(look: Look<T>): Promise<T> {
    const { deployment, terminal } = this.context;
    let failures = 0;
    const found = await poll(
      { milliseconds: this.timeoutMinutes * 60_000, signal: terminal.signal },
      async () => {
        let seen: [StatusReport, JournalEntry[]];
        try {
          seen = [await deployment.status(), await this.news()];
        } catch (error) {
          if (terminal.signal.aborted || ++failures === FAILURES_IN_A_ROW) throw error;
          return this.waiting(explain(error));
        }
        failures = 0;
        terminal.print(...seen[1].map(journalLine));
        return look(...seen);
      },
    );
    if (found === undefined) {
      throw new Error(`Gave up after ${this.timeoutMinutes} minutes: ${this.lastReason}.`);
    }
    return found;
  }

  private waiting(reason: string): undefined {
    if (reason !== this.lastReason) {
      this.context.terminal.print(styled('dim', `${timeOfDay(Date.now())}  Waiting: ${reason}`));
    }
    this.lastReason = reason;
  }

  private say(text: string): void {
    this.context.terminal.print([styled('dim', `${timeOfDay(Date.now())}  `), styled('bold', text)]);
  }
}
