import { z } from 'zod';

// By shape, since an error can come from another realm, where `instanceof` fails.
const errorSchema = z.object({ name: z.string(), message: z.string() });

export const nameOf = (error: unknown): string => errorSchema.safeParse(error).data?.name ?? '';

export const messageOf = (error: unknown): string =>
  errorSchema.safeParse(error).data?.message || String(error);
