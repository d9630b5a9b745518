import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { clientOptions } from '../../../lambdas/aws/client';
import { allPages } from '../../../lambdas/aws/pages';
import { useHttpServer } from '../../support/http';

const server = useHttpServer();
const call = () =>
  new DynamoDBClient({ ...clientOptions(200), endpoint: server.url }).send(new ListTablesCommand());

test('a call that gets no answer ends, after three attempts', async () => {
  server.answer = () => {};
  await expect(call()).rejects.toMatchObject({ name: 'TimeoutError', $metadata: { attempts: 3 } });
});

test('a call ends when its headers trickle in without end', async () => {
  server.answer = (_request, { socket }) => {
    socket.write('HTTP/1.1 200 OK\r\nx-slow: ');
    const drip = setInterval(() => socket.write('a'), 20);
    socket.on('close', () => clearInterval(drip));
  };
  await expect(call()).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('a call ends when its body stalls', async () => {
  server.answer = (_request, response) => response.writeHead(200, { 'content-length': 100 }).write('{"Table');
  await expect(call()).rejects.toMatchObject({ name: 'TimeoutError' });
});

test('a listing that never ends is an error', async () => {
  await expect(allPages(async () => ({ NextToken: 'again' }))).rejects.toThrow('after 1000 pages');
});
