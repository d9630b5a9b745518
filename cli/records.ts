import { z } from 'zod';
import { STATE_KEY } from '../lambdas/aws/state';
import {
  decodeRecord,
  encodeRecord,
  getItem,
  numberIn,
  RECORD_FORMAT,
  requireKnownFormat,
  singletonKey,
  updateItem,
  type Item,
  type Table,
} from '../lambdas/aws/table';
import { controlSchema, REQUEST_SECONDS, type Control } from '../lambdas/core/control';

/** All that operators write. Each record is one attribute, with a revision of its own beside it. */
interface Place<T> {
  key: Item;
  attribute: string;
  schema: z.ZodType<T>;
}

const rollSchema = z.object({
  startedAt: z.number(),
  by: z.string(),
  /** The run of the command that may act. A later run takes over from an earlier one. */
  runner: z.string(),
  /** To be replaced. A replacement has a new id, so it is never among them. */
  instances: z.array(z.string()),
  /** Recorded before it is terminated, since Auto Scaling can be slow to show that. */
  current: z.string().optional(),
});

export type Roll = z.infer<typeof rollSchema>;

const CONTROL: Place<Control> = { key: STATE_KEY, attribute: 'control', schema: controlSchema };
const ROLL = {
  key: singletonKey('roll'),
  attribute: 'roll',
  schema: z.object({ unfinished: rollSchema.optional() }),
};

const EDIT_ATTEMPTS = 10;

async function read<T>(table: Table, { key, attribute, schema }: Place<T>) {
  const item = await getItem(table, key);
  requireKnownFormat('state', numberIn(item, 'format'));
  return {
    value: decodeRecord(attribute, item[attribute]?.S ?? encodeRecord({}), schema),
    revision: numberIn(item, `${attribute}Revision`),
  };
}

/** `change` may meet its own result, when a write landed and its reply was lost. */
async function edit<T extends object>(table: Table, place: Place<T>, change: (value: T) => T): Promise<T> {
  const counter = `#${place.attribute}Revision`;
  for (let attempt = 0; attempt < EDIT_ATTEMPTS; attempt++) {
    const { value, revision } = await read(table, place);
    const changed = change(value);
    const written = await updateItem(table, place.key, {
      update: `SET #${place.attribute} = :text, ${counter} = :next`,
      condition:
        `(attribute_not_exists(${counter}) OR ${counter} = :revision) AND ` +
        '(attribute_not_exists(#format) OR #format <= :format)',
      values: { text: encodeRecord(changed), revision, next: revision + 1, format: RECORD_FORMAT },
    });
    if (written) return changed;
  }
  throw new Error(`Others kept changing the ${place.attribute} record. Try again.`);
}

/** Also clears away the requests of operators who left without withdrawing them. */
export const editControl = (table: Table, change: (control: Control) => Control): Promise<Control> =>
  edit(table, CONTROL, (control) =>
    change({
      ...control,
      requests: control.requests.filter((request) => Date.now() - request.at < REQUEST_SECONDS * 1000),
    }),
  );

export const readRoll = async (table: Table): Promise<Roll | undefined> =>
  (await read(table, ROLL)).value.unfinished;

export async function editRoll(table: Table, change: (roll?: Roll) => Roll | undefined): Promise<void> {
  await edit(table, ROLL, ({ unfinished }) => ({ unfinished: change(unfinished) }));
}
