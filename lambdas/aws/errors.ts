/** The SDK puts AWS's error code in the name. */
export const nameOf = (error: unknown): string => (error instanceof Error ? error.name : '');
