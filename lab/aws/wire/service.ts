import { z } from 'zod';
import { AwsError } from '../errors';
import type { Resource } from '../iam';
import type { Params, Protocol } from './protocols';

export interface Service {
  protocol: Protocol;
  /** Each returns the result, or a whole `Reply`. A `ZodError` becomes the service's validation error. */
  operations: Record<string, (params: Params, caller: string) => unknown>;
  /** What IAM must allow the operation on. Unset, it has no resource and needs `*`. */
  resources?(operation: string, params: Params): Resource[] | undefined;
  /** Where IAM's name for it is not the operation's. */
  action?(operation: string): string;
}

/** An operation whose request has this shape. */
export const operation =
  <Shape extends z.ZodRawShape>(
    shape: Shape,
    run: (request: z.output<z.ZodObject<Shape>>, caller: string) => unknown,
  ) =>
  (params: Params, caller: string): unknown =>
    run(z.object(shape).parse(params), caller);

export const whole = (min = 0, max = 2 ** 31 - 1) => z.coerce.number().int().min(min).max(max);
export const flag = z.stringbool();

/** The Query protocol sends an empty list as an empty string. */
export const list = <T extends z.ZodType>(item: T, max = 1000) =>
  z.preprocess((value) => value || [], z.array(item).max(max)).default([]);

export interface Paging {
  /** Makes every page at most this long, whatever size was asked for, as AWS may. */
  shortPages?: number;
}

export function page<T>(paging: Paging, items: T[], size: number, token: string | undefined) {
  if (token !== undefined && !/^page-\d+$/.test(token)) {
    throw new AwsError('InvalidNextToken', `The token '${token}' is invalid.`);
  }
  const start = Number(token?.slice('page-'.length) ?? 0);
  const end = start + Math.min(size, paging.shortPages ?? size);
  return { items: items.slice(start, end), next: end < items.length ? `page-${end}` : undefined };
}
