import { z } from 'zod';

/** What the audit Lambda tells an operator who asks. */

/** Fields that a later release adds pass through to `--json`. The types leave them out, so a typo is caught. */
const object = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> => z.looseObject(shape);

const text = z.string();
const maybeText = text.nullable();
const maybeNumber = z.number().nullable();

const findingSchema = object({ code: text, message: text, fix: text });

const blockerSchema = object({ code: text, message: text, instanceId: maybeText });

/** All the reasons to wait. The first is the wait itself. */
const blockers = z.array(blockerSchema).optional();

const memberSchema = object({
  cluster: text,
  /** In hex. */
  id: text,
  name: text,
  instanceId: maybeText,
  zone: maybeText,
  leader: z.boolean(),
  learner: z.boolean(),
  healthy: z.boolean(),
  health: z.enum(['healthy', 'down', 'unknown']),
  /** Why it is not healthy. */
  detail: maybeText,
  version: maybeText,
  /** Entries behind the leader. The nodes answer at slightly different times, so it is approximate. */
  lag: maybeNumber,
});

const clusterSchema = object({
  name: text,
  pinnedId: maybeText,
  /** The other cluster ids that nodes answer with. */
  foreignIds: z.array(object({ instanceId: text, clusterId: text })),
  quorum: z.boolean(),
  /** The lowest minor version among the members. */
  version: maybeText,
  voters: z.int(),
  healthyVoters: z.int(),
  failureTolerance: z.int(),
});

const instanceSchema = object({
  instanceId: text,
  group: text,
  zone: maybeText,
  lifecycleState: text,
  launchedAt: maybeNumber,
  /** Since when one of our hooks holds it. */
  heldSince: maybeNumber,
  /** With `keep`: a `prepare` request is done, and the instance may be terminated. */
  prepared: z.boolean(),
  certificateExpiresAt: maybeNumber,
  /** Absent where the node cannot tell. It is advice and no finding, since findings raise an alarm. */
  missingShutdownFlags: z.array(text).optional(),
});

export const statusSchema = object({
  at: z.number(),
  paused: z.boolean(),
  wanted: z.int(),
  /** Every member is a healthy voter, there are as many as wanted, and nothing is leaving. */
  whole: z.boolean(),
  clusters: z.array(clusterSchema),
  members: z.array(memberSchema),
  instances: z.array(instanceSchema),
  waiting: object({ ...blockerSchema.shape, since: z.number(), blockers }).nullable(),
  findings: z.array(findingSchema),
});

const planStepSchema = object({
  /** A verb, `complete`, or `wait`. */
  action: text,
  code: text,
  message: text,
  blockers,
});

export const planSchema = z.array(planStepSchema);

export type Finding = z.infer<typeof findingSchema>;
export type Blocker = z.infer<typeof blockerSchema>;
export type MemberReport = z.infer<typeof memberSchema>;
export type ClusterSummary = z.infer<typeof clusterSchema>;
export type InstanceReport = z.infer<typeof instanceSchema>;
export type StatusReport = z.infer<typeof statusSchema>;
export type PlanStep = z.infer<typeof planStepSchema>;
