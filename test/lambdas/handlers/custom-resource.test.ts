import { answerCloudFormation } from '../../../lambdas/handlers/custom-resource';
import { logger } from '../../../lambdas/handlers/runtime';
import { useHttpServer } from '../../support/http';

const server = useHttpServer();
beforeAll(() => logger.setLogLevel('SILENT'));

const ids = { StackId: 'stack', RequestId: 'request', LogicalResourceId: 'Guard' };
const fails = () => Promise.reject(new Error(`DynamoDB is down ${'→'.repeat(5000)}`));
const hangs = () => new Promise(() => {});

async function answerTo(RequestType, jobs, PhysicalResourceId) {
  const event = { ...ids, RequestType, PhysicalResourceId, ResponseURL: `${server.url}/key?signature=1` };
  await answerCloudFormation(event, { getRemainingTimeInMillis: () => 200 }, jobs);
  return JSON.parse(server.requests.at(-1).body);
}

test('Create audits once and answers with a PUT that fits the signed URL', async () => {
  const audit = jest.fn(async () => {});
  expect(await answerTo('Create', { audit })).toEqual({
    ...ids,
    Status: 'SUCCESS',
    PhysicalResourceId: 'etcd-handover',
  });
  expect(audit).toHaveBeenCalledTimes(1);
  expect(server.requests).toMatchObject([{ method: 'PUT', url: '/key?signature=1' }]);
  expect(server.requests[0].headers).not.toHaveProperty('content-type');
});

test.each([
  ['fails', fails],
  ['hangs', hangs],
])('an Update whose audit %s succeeds, with the id unchanged', async (_, audit) => {
  expect(await answerTo('Update', { audit }, 'first-id')).toMatchObject({
    Status: 'SUCCESS',
    PhysicalResourceId: 'first-id',
  });
});

test('Delete passes when no member is held', async () => {
  expect(await answerTo('Delete', { heldMembers: async () => [] }, 'id')).toMatchObject({
    Status: 'SUCCESS',
  });
});

test('Delete is refused while a member is held, and says how to go on', async () => {
  const answer = await answerTo('Delete', { heldMembers: async () => ['i-0aaaaaaa'] }, 'id');
  expect(answer).toMatchObject({ Status: 'FAILED', PhysicalResourceId: 'id' });
  expect(answer.Reason).toMatch(/i-0aaaaaaa.*etcd-handover release.*--retain-resources Guard/);
});

test.each([
  ['fails', fails, 'DynamoDB is down'],
  ['hangs', hangs, 'no result within'],
])('Delete is refused when the look %s', async (_, heldMembers, cause) => {
  const answer = await answerTo('Delete', { heldMembers }, 'id');
  expect(answer.Status).toBe('FAILED');
  expect(answer.Reason).toMatch(new RegExp(`^Cannot tell.*${cause}.*--retain-resources Guard`));
  expect(Buffer.byteLength(server.requests[0].body)).toBeLessThanOrEqual(4096);
});

test('the answer is sent again after a reset and a server error', async () => {
  const answers = [
    (response) => response.destroy(),
    (response) => response.writeHead(503).end(),
    (response) => response.end(),
  ];
  server.answer = (_request, response) => answers.shift()(response);
  expect(await answerTo('Create', { audit: async () => {} })).toMatchObject({ Status: 'SUCCESS' });
  expect(server.requests).toHaveLength(3);
});

test('an answer that never gets through is an error, without the signed URL', async () => {
  server.answer = (_request, response) => response.writeHead(403).end();
  await expect(answerTo('Create', { audit: async () => {} })).rejects.toThrow(
    /^CloudFormation's response URL answered HTTP 403$/,
  );
});
