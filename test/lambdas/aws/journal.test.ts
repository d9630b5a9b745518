import { PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import { appendToJournal, readJournal } from '../../../lambdas/aws/journal';
import { useDynalite } from '../../support/table';

const dynamo = useDynalite();
let table;
beforeEach(async () => (table = await dynamo.create()));

const entry = (sequence) => ({
  sequence,
  at: 1_800_000_000_500,
  kind: 'note',
  code: 'test',
  message: 'text',
});
const items = async () => (await table.client.send(new ScanCommand({ TableName: table.name }))).Items;

async function sequences(after) {
  const found = [];
  for await (const { sequence } of readJournal(table, after)) found.push(sequence);
  return found;
}

test('entries come back newest first, in the order of their numbers, across pages', async () => {
  const all = Array.from({ length: 205 }, (_, index) => index);
  await appendToJournal(table, all.map(entry));
  expect(await sequences()).toEqual(all.toReversed());
  expect(await sequences(202)).toEqual([204, 203]);
});

test('an entry written twice is there once, and expires after 400 days', async () => {
  await appendToJournal(table, [entry(7), entry(7)]);
  expect(await items()).toMatchObject([{ sk: { S: '0000000000000007' }, expires: { N: '1834560000' } }]);
});

test('an entry in a newer format is neither read nor overwritten', async () => {
  const Item = { pk: { S: 'journal' }, sk: { S: '0000000000000007' }, format: { N: '2' } };
  await table.client.send(new PutItemCommand({ TableName: table.name, Item }));
  await expect(sequences()).rejects.toThrow('journal entry has format 2');
  await expect(appendToJournal(table, [entry(7)])).rejects.toThrow('journal entry has format 2');
  expect(await items()).toEqual([Item]);
});
