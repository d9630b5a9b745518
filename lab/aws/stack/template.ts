import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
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
  Parameters: z.record(z.string(), z.object({ Default: z.string().optional() })).default({}),
  Resources: z.record(z.string(), resourceSchema),
  Outputs: z.record(z.string(), z.object({ Value: z.unknown() })).default({}),
});

export type Template = z.infer<typeof templateSchema>;

/** What a stack is deployed from. */
export interface Source {
  template: Template;
  parameters: Record<string, string>;
  /** The folder with the files of a zipped object. */
  unpack(this: void, bucket: string, key: string): string;
}

/** A stack of a cloud assembly, whose assets need no upload. */
export const fromAssembly = (directory: string, stack: string): Source => ({
  template: templateSchema.parse(JSON.parse(readFileSync(join(directory, `${stack}.template.json`), 'utf8'))),
  parameters: {},
  unpack: (_, key) => join(directory, `asset.${basename(key, '.zip')}`),
});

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
