import { z } from 'zod';

const text = z.string();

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
