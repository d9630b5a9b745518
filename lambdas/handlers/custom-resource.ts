import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from 'aws-lambda';
import { z } from 'zod';
import { messageOf } from '../core/errors';
import { logger } from './runtime';

export const customResourceEventSchema = z.object({
  RequestType: z.enum(['Create', 'Update', 'Delete']),
  ResponseURL: z.url({ protocol: /^https?$/ }),
  StackId: z.string(),
  RequestId: z.string(),
  LogicalResourceId: z.string(),
  PhysicalResourceId: z.string().optional(),
});

type Event = z.infer<typeof customResourceEventSchema>;

interface Jobs {
  audit(): Promise<unknown>;
  heldMembers(): Promise<string[]>;
}

const PUT_ATTEMPTS = 3;
const PUT_MILLISECONDS = 4000;
const ANSWER_MILLISECONDS = 15_000;

/** Audits once at deploy time, and guards the hooks: deleting one releases the instances that it holds. */
export async function answerCloudFormation(event: Event, context: Context, jobs: Jobs): Promise<void> {
  const remaining = context.getRemainingTimeInMillis();
  const budget = remaining - Math.min(ANSWER_MILLISECONDS, remaining / 2);

  if (event.RequestType === 'Delete') {
    return respond(event, await reasonToRefuse(event, within(budget, jobs.heldMembers())));
  }
  // A sick cluster must not block the deploy that may mend it. The audit's own alarm reports it.
  await within(budget, jobs.audit()).catch((error: unknown) =>
    logger.warn('The audit at deploy time failed', { error }),
  );
  return respond(event);
}

async function reasonToRefuse(event: Event, heldMembers: Promise<string[]>): Promise<string | undefined> {
  const override =
    'To delete regardless, which terminates every held instance, delete the stack again with ' +
    `--retain-resources ${event.LogicalResourceId}.`;
  try {
    const held = await heldMembers;
    if (held.length === 0) return undefined;
    return (
      `Deleting the hooks would terminate held etcd members: ${held.slice(0, 20).join(', ')}. ` +
      'Let the handover finish ("etcd-handover status") or end it ("etcd-handover release INSTANCE"), ' +
      `then delete again. ${override}`
    );
  } catch (error) {
    // CloudFormation takes an answer of at most 4,096 bytes.
    const cause = messageOf(error)
      .replace(/[^!-~]+/g, ' ')
      .slice(0, 500);
    return `Cannot tell whether an etcd member is held (${cause}). Mend that and delete again. ${override}`;
  }
}

async function within<T>(milliseconds: number, work: Promise<T>): Promise<T> {
  const timer = new AbortController();
  const late = sleep(milliseconds, undefined, { signal: timer.signal }).then(() => {
    throw new Error(`no result within ${Math.round(milliseconds / 1000)} s`);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    timer.abort();
  }
}

async function respond(event: Event, refusal?: string): Promise<void> {
  if (refusal) logger.warn(refusal);
  // Bytes, for which fetch adds no Content-Type: the URL is signed for none.
  const body = Buffer.from(
    JSON.stringify({
      Status: refusal ? 'FAILED' : 'SUCCESS',
      Reason: refusal,
      // A new id would make CloudFormation delete the old one, in the middle of an update.
      PhysicalResourceId: event.PhysicalResourceId ?? 'etcd-handover',
      StackId: event.StackId,
      RequestId: event.RequestId,
      LogicalResourceId: event.LogicalResourceId,
    }),
  );
  for (let attempt = 1; ; attempt++) {
    try {
      const signal = AbortSignal.timeout(PUT_MILLISECONDS);
      const reply = await fetch(event.ResponseURL, { method: 'PUT', body, signal });
      await reply.body?.cancel();
      if (reply.ok) return;
      throw new Error(`CloudFormation's response URL answered HTTP ${reply.status}`);
    } catch (error) {
      if (attempt === PUT_ATTEMPTS) throw error;
      await sleep(250 * attempt);
    }
  }
}
