import { once } from 'node:events';
import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { clientOptions } from '../../lambdas/aws/client';

/** Runs dynalite around the tests of a file. */
export function useDynalite() {
  const server = dynalite({ createTableMs: 0 });
  const clients = [];
  let tables = 0;

  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(async () => {
    for (const client of clients) client.destroy();
    await new Promise((resolve) => server.close(resolve));
  });

  const endpoint = () => `http://127.0.0.1:${server.address().port}`;

  /** The same table through a client of its own, which a test may tamper with. */
  function open(name) {
    const client = new DynamoDBClient({ ...clientOptions(), endpoint: endpoint() });
    clients.push(client);
    return { client, name };
  }

  async function create() {
    const table = open(`table-${++tables}`);
    await table.client.send(
      new CreateTableCommand({
        TableName: table.name,
        BillingMode: 'PAY_PER_REQUEST',
        AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
        KeySchema: [
          { AttributeName: 'pk', KeyType: 'HASH' },
          { AttributeName: 'sk', KeyType: 'RANGE' },
        ],
      }),
    );
    await waitUntilTableExists(
      { client: table.client, minDelay: 0.01, maxWaitTime: 10 },
      { TableName: table.name },
    );
    return table;
  }

  return { endpoint, open, create };
}

/** Puts `around` between a table's writes and the network. It gets a function that sends the write. */
export function interceptWrites(table, around) {
  table.client.middlewareStack.add(
    (next, { commandName }) =>
      (args) =>
        commandName === 'UpdateItemCommand' ? around(() => next(args), args.input) : next(args),
    { step: 'initialize' },
  );
  return table;
}
