import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { z } from 'zod';
import type { Lab } from '../../lab/lab';
import { type EtcdClients, within } from '../../lab/nodes/etcd-clients';
import { clientOptions } from '../../lambdas/aws/client';
import { appendToJournal, readJournal } from '../../lambdas/aws/journal';
import { dynamoStore } from '../../lambdas/aws/store';
import type { Table } from '../../lambdas/aws/table';
import { journal } from '../../lambdas/core/state';

const CALL_MILLISECONDS = 10_000;
/** etcd allows 128. */
const PUTS_PER_TRANSACTION = 100;
const VALUE = Buffer.alloc(256, 'x');
/** As both ends of a range, it means every key. */
const ZERO = Buffer.from([0]);

/** The data that a cluster gathers with age: keys in etcd, and entries in the journal. */
export class Ballast {
  private readonly table: Table;

  constructor(
    private readonly lab: Lab,
    private readonly etcd: EtcdClients,
  ) {
    const { endpoint, region } = lab.aws;
    const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
    this.table = {
      client: new DynamoDBClient({ ...clientOptions(), endpoint, region, credentials }),
      name: z.string().parse(lab.outputs().TableName),
    };
  }

  async keys(): Promise<number> {
    const everything = { key: ZERO, range_end: ZERO, count_only: true };
    return Number((await this.kv.range(everything, within(CALL_MILLISECONDS))).count);
  }

  async fillKeys(total: number): Promise<void> {
    for (let first = await this.keys(); first < total; first += PUTS_PER_TRANSACTION) {
      const success = Array.from({ length: Math.min(PUTS_PER_TRANSACTION, total - first) }, (_, index) => ({
        request_put: { key: Buffer.from(`/ballast/${first + index}`), value: VALUE },
      }));
      await this.kv.txn({ success }, within(CALL_MILLISECONDS));
    }
  }

  async journalEntries(): Promise<number> {
    const sequences = new Set<number>();
    for await (const { sequence } of readJournal(this.table)) sequences.add(sequence);
    return sequences.size;
  }

  /** Numbers the entries in the product's memory, so that its next ones follow them. It must be idle. */
  async fillJournal(total: number): Promise<void> {
    const store = dynamoStore(this.table);
    const { memory, revision } = await store.read();
    for (let count = await this.journalEntries(); count < total; count++) {
      journal(memory, { at: Date.now(), kind: 'note', code: 'ballast', message: 'An earlier step.' });
    }
    await appendToJournal(this.table, memory.outbox.splice(0));
    if (!(await store.offer(memory, revision, Date.now()))) {
      throw new Error('The product wrote its memory while the journal was being filled');
    }
  }

  close(): void {
    this.table.client.destroy();
  }

  private get kv() {
    const [node] = this.lab.nodes.list();
    if (!node) throw new Error('No etcd is running');
    return this.etcd.at(node.clientUrl).kv;
  }
}
