import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { ApiWatch } from '../../../lab/observer/api-watch';
import { brokenPromises } from '../../../lab/observer/verdicts';

test('a removal breaks the promise until the API server has refused a connection', async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const nodes = [{ instanceId: 'i-1', apiserverUrl: `https://127.0.0.1:${server.address().port}` }];
  const watch = new ApiWatch();
  const removeNow = () => {
    const removals = [{ instanceId: 'i-1', apiServerRunning: watch.runningAt('i-1', Date.now()) }];
    const cluster = {
      name: 'main',
      members: [],
      membersBefore: [],
      hookEndings: [],
      leaderChanges: [],
      removals,
      secondsWithoutQuorum: 0,
    };
    return brokenPromises({
      before: [],
      after: [],
      poweredOff: [],
      clusters: [cluster],
      load: { acknowledged: 1 },
    });
  };

  await watch.sample(nodes);
  await once(server.close(), 'close');
  expect(Object.values(removeNow())).toEqual([['main: the API server of i-1 outlived its member']]);
  await watch.sample(nodes);
  expect(removeNow()).toEqual({});
});

test('an API server that has closed its port still runs until its process ends', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const apiserverUrl = `https://127.0.0.1:${server.address().port}`;
  await once(server.close(), 'close');
  const child = spawn('sleep', ['60']);
  const nodes = [{ instanceId: 'i-1', apiserverUrl, apiserverPid: child.pid }];
  const watch = new ApiWatch();

  await watch.sample(nodes);
  const before = watch.runningAt('i-1', Date.now());
  child.kill();
  await once(child, 'exit');
  await watch.sample(nodes);
  expect([before, watch.runningAt('i-1', Date.now())]).toEqual([true, false]);
});
