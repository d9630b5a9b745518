import { z } from 'zod';
import { oneOrMany } from '../iam';

const resourceSchema = z.strictObject({
  Type: z.string(),
  Properties: z.record(z.string(), z.unknown()).default({}),
  DependsOn: oneOrMany(z.string()).default([]),
  DeletionPolicy: z.string().optional(),
  UpdateReplacePolicy: z.string().optional(),
  Metadata: z.unknown().optional(),
});

export const templateSchema = z.object({
  Resources: z.record(z.string(), resourceSchema),
  Outputs: z.record(z.string(), z.object({ Value: z.unknown() })).default({}),
});

export type Template = z.infer<typeof templateSchema>;

/** Gives `Ref` without an attribute and `Fn::GetAtt` with one. */
export type Lookup = (name: string, attribute?: string) => string;

/** Replaces intrinsic functions by their values. One that the lab does not know throws. */
export function resolve(value: unknown, lookup: Lookup): unknown {
  if (Array.isArray(value)) return value.map((item) => resolve(item, lookup));
  if (typeof value !== 'object' || value === null) return value;
  const entries = Object.entries(value).map(([key, item]): [string, unknown] => [key, resolve(item, lookup)]);
  const [name = '', argument] = entries.length === 1 ? entries[0]! : [];
  switch (name) {
    case 'Ref':
      return lookup(z.string().parse(argument));
    case 'Fn::GetAtt':
      return lookup(...z.tuple([z.string(), z.string()]).parse(argument));
    case 'Fn::Join': {
      const [separator, parts] = z.tuple([z.string(), z.array(z.string())]).parse(argument);
      return parts.join(separator);
    }
    case 'Fn::Sub':
      return z
        .string()
        .parse(argument)
        .replace(/\$\{([\w:]+)(?:\.([\w.]+))?\}/g, (_, id: string, attribute?: string) =>
          lookup(id, attribute),
        );
    default:
      if (name.startsWith('Fn::')) throw new Error(`The lab's CloudFormation does not know ${name}`);
      return Object.fromEntries(entries);
  }
}
