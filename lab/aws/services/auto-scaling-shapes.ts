import { z } from 'zod';
import { page, type Paging, whole } from '../wire/service';

/** What the Auto Scaling requests have in common. */

export const name = z.string().min(1).max(255);
export const named = { AutoScalingGroupName: name };
export const templateVersion = z.object({ Version: whole(1) });
export const paged = (size: number, max: number) => ({
  MaxRecords: whole(1, max).default(size),
  NextToken: z.string().optional(),
});

export function pageOf<T>(
  paging: Paging,
  key: string,
  all: T[],
  request: { MaxRecords: number; NextToken?: string },
) {
  const { items, next } = page(paging, all, request.MaxRecords, request.NextToken);
  return { [key]: items, NextToken: next };
}

/** A request that names nothing asks for everything. */
export const among = (wanted: string[], value: string) => wanted.length === 0 || wanted.includes(value);
