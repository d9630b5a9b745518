import { z } from 'zod';
import type { PlanStep, StatusReport } from '../lambdas/report/schemas';

/** The audit Lambda's replies. Fields that a later release adds pass through to `--json`. */

const text = z.string();
const maybeText = text.nullable();
const maybeNumber = z.number().nullable();
const listOf = <Shape extends z.ZodRawShape>(shape: Shape) => z.array(z.looseObject(shape));

export const statusSchema: z.ZodType<StatusReport> = z.looseObject({
  at: z.number(),
  paused: z.boolean(),
  wanted: z.int(),
  whole: z.boolean(),
  clusters: listOf({
    name: text,
    pinnedId: maybeText,
    foreignIds: listOf({ instanceId: text, clusterId: text }),
    quorum: z.boolean(),
    version: maybeText,
    voters: z.int(),
    healthyVoters: z.int(),
    failureTolerance: z.int(),
  }),
  members: listOf({
    cluster: text,
    id: text,
    name: text,
    instanceId: maybeText,
    zone: maybeText,
    leader: z.boolean(),
    learner: z.boolean(),
    healthy: z.boolean(),
    health: z.enum(['healthy', 'down', 'unknown']),
    detail: maybeText,
    version: maybeText,
    lag: maybeNumber,
  }),
  instances: listOf({
    instanceId: text,
    group: text,
    zone: maybeText,
    lifecycleState: text,
    launchedAt: maybeNumber,
    heldSince: maybeNumber,
    prepared: z.boolean(),
    certificateExpiresAt: maybeNumber,
    missingShutdownFlags: z.array(text).optional(),
  }),
  waiting: z.looseObject({ code: text, message: text, instanceId: maybeText, since: z.number() }).nullable(),
  findings: listOf({ code: text, message: text, fix: text }),
});

export const planSchema: z.ZodType<PlanStep[]> = listOf({ action: text, code: text, message: text });

/** The part of the deployed config that the commands go by. */
export const settingsSchema = z.object({
  groups: z.array(text).optional(),
  groupTags: z.record(text, text).optional(),
  hooks: z.enum(['managed', 'external']),
  hookName: text,
  mode: z.enum(['active', 'observe']),
  identity: z.enum(['replace', 'keep']),
  preset: text,
  acceptOutage: z.boolean(),
  launchGate: z.boolean(),
  stallMinutes: z.number(),
});

export type Settings = z.infer<typeof settingsSchema>;
