import { z } from 'zod';

export const FORMAT_VERSION = 1;

export const memorySchema = z.object({ version: z.literal(FORMAT_VERSION) });
export type Memory = z.infer<typeof memorySchema>;

export const emptyMemory = (): Memory => memorySchema.parse({ version: FORMAT_VERSION });

/** Reads a stored memory of any released format. */
export const readMemory = (stored: unknown): Memory => memorySchema.parse(stored);
