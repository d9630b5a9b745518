import { QueryCommand } from '@aws-sdk/client-dynamodb';
import { z } from 'zod';
import { journalEntrySchema, type JournalEntry } from '../core/journal';
import {
  getItem,
  NewerFormat,
  numberIn,
  RECORD_FORMAT,
  requireKnownFormat,
  updateItem,
  type Item,
  type Table,
} from './table';

/** Long enough to compare a roll with the one a year before. */
const KEEP_SECONDS = 400 * 24 * 3600;

const PARTITION = { S: 'journal' };

/** Sixteen digits hold every safe integer, so the keys sort as the numbers do. */
const sortKey = (sequence: number) => ({ S: String(sequence).padStart(16, '0') });

/** In order, so that a reader who follows the journal never steps over an entry that is yet to land. */
export async function appendToJournal(table: Table, entries: JournalEntry[]): Promise<void> {
  for (const entry of entries) {
    const key = { pk: PARTITION, sk: sortKey(entry.sequence) };
    const written = await updateItem(table, key, {
      update: 'SET #format = :format, #entry = :entry, #expires = :expires',
      condition: 'attribute_not_exists(#format) OR #format <= :format',
      values: {
        format: RECORD_FORMAT,
        entry: JSON.stringify(entry),
        expires: Math.floor(entry.at / 1000) + KEEP_SECONDS,
      },
    });
    if (!written) {
      throw new NewerFormat('journal entry', numberIn(await getItem(table, key), 'format'), RECORD_FORMAT);
    }
  }
}

/** The entries that follow the sequence number `after`, newest first. Pages are fetched as they are read. */
export async function* readJournal(table: Table, after = -1): AsyncGenerator<JournalEntry, void> {
  let ExclusiveStartKey: Item | undefined;
  do {
    const page = await table.client.send(
      new QueryCommand({
        TableName: table.name,
        KeyConditionExpression: 'pk = :pk AND sk >= :first',
        ExpressionAttributeValues: { ':pk': PARTITION, ':first': sortKey(after + 1) },
        ScanIndexForward: false,
        ConsistentRead: true,
        Limit: 200,
        ExclusiveStartKey,
      }),
    );
    for (const item of page.Items ?? []) {
      requireKnownFormat('journal entry', numberIn(item, 'format'));
      yield journalEntrySchema.parse(JSON.parse(z.string().parse(item.entry?.S)));
    }
    ExclusiveStartKey = page.LastEvaluatedKey;
  } while (ExclusiveStartKey);
}
