import { z } from 'zod';
import { AwsError } from '../errors';

const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;

/** The kind of document that the lab can run: String parameters and one shell step. */
const documentSchema = z.object({
  schemaVersion: z.literal('2.2'),
  parameters: z
    .record(
      z.string().regex(/^[A-Za-z0-9]+$/),
      z.strictObject({
        type: z.literal('String'),
        description: z.string().optional(),
        default: z.string().optional(),
        allowedPattern: z.string().optional(),
        allowedValues: z.array(z.string()).optional(),
        maxChars: z.number().optional(),
      }),
    )
    .default({}),
  mainSteps: z.tuple([
    z.object({
      action: z.literal('aws:runShellScript'),
      name: z.string().regex(/^[\w.-]+$/),
      inputs: z.strictObject({
        runCommand: z.array(z.string()),
        timeoutSeconds: z.union([z.string(), z.number()]).optional(),
      }),
    }),
  ]),
});

export type Document = z.infer<typeof documentSchema>;

export interface Script {
  step: string;
  text: string;
  timeoutSeconds: number;
  /** With the defaults filled in. */
  parameters: Record<string, string>;
}

export function parseDocument(content: unknown): Document {
  if (Buffer.byteLength(JSON.stringify(content)) > 65_536) {
    throw new AwsError('MaxDocumentSizeExceeded', 'The size limit of a document is 64 KB.');
  }
  const { data, error } = documentSchema.safeParse(content);
  if (error) throw new AwsError('InvalidDocumentContent', z.prettifyError(error));
  for (const [, name = ''] of JSON.stringify(data.mainSteps).matchAll(PLACEHOLDER)) {
    if (!Object.hasOwn(data.parameters, name)) {
      throw new AwsError('InvalidDocumentContent', `Parameter "${name}" is not declared.`);
    }
  }
  return data;
}

/** Checks the parameters and pastes them into the script as text, as SSM does. */
export function render(document: Document, given: Record<string, string[]>): Script {
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(document.parameters, name));
  if (unknown)
    throw new AwsError('InvalidParameters', `Parameter "${unknown}" is not defined in the document.`);

  const parameters: Record<string, string> = {};
  for (const [name, rules] of Object.entries(document.parameters)) {
    const [value = rules.default, ...more] = given[name] ?? [];
    if (
      value === undefined ||
      more.length > 0 ||
      value.length > (rules.maxChars ?? Infinity) ||
      rules.allowedValues?.includes(value) === false ||
      !new RegExp(rules.allowedPattern ?? '').test(value)
    ) {
      throw new AwsError(
        'InvalidParameters',
        `Parameter "${name}" is missing or has a value that is not allowed.`,
      );
    }
    parameters[name] = value;
  }

  const paste = (text: string) => text.replace(PLACEHOLDER, (_, name: string) => parameters[name]!);
  const [{ name: step, inputs }] = document.mainSteps;
  const timeout = Number(paste(String(inputs.timeoutSeconds)));
  return {
    step,
    text: `${inputs.runCommand.map(paste).join('\n')}\n`,
    // The agent silently replaces a timeout that is out of range.
    timeoutSeconds: timeout >= 5 && timeout <= 172_800 ? timeout : 3600,
    parameters,
  };
}
