import { z } from 'zod';

export const journalEntrySchema = z.object({
  /** Rises by one with each entry. Writing an entry twice leaves one. */
  sequence: z.int(),
  at: z.number(),
  /** `change`: about to be sent. `result`: how it ended. `wait`: a new reason to hold. */
  kind: z.enum(['hook', 'change', 'result', 'wait', 'complete', 'note']),
  /** A verb, a reason for holding or the name of an event: stable, unlike the message. */
  code: z.string(),
  message: z.string(),
  /** The instance whose handover or join this is part of. */
  instanceId: z.string().optional(),
  /** The operator's request that this entry settles. */
  request: z.object({ id: z.string(), granted: z.boolean() }).optional(),
  /** What the safety gate went by: the exceptions that it used, and each cluster's count of voters. */
  gate: z
    .object({
      exceptions: z.array(z.string()),
      quorum: z.array(
        z.object({ cluster: z.string(), voters: z.number(), healthy: z.number(), majority: z.number() }),
      ),
    })
    .optional(),
});

export type JournalEntry = z.infer<typeof journalEntrySchema>;
