import { retry } from '../../lab/nodes/wait';
import { brokenPromises, observe } from '../../lab/observer';
import { startOperatedLab } from './support/lab';

jest.setTimeout(300_000);

let operated, observer;
afterEach(async () => {
  await observer?.close();
  await operated?.lab.stop();
});

async function watch(options) {
  operated = await startOperatedLab(options);
  observer = observe(operated.lab, { identity: options.identity });
  return retry('a leader', { seconds: 20 }, () => {
    expect(observer.leader()).toBeDefined();
    return observer.leader();
  });
}

async function expectCleanRoll(leader, ...waived) {
  const record = await observer.finish();
  expect(brokenPromises(record, ...waived)).toEqual({});
  expect(record.clusters[0].leaderChanges).toMatchObject([{ how: 'transfer' }]);
  expect(operated.terminations()).toEqual([expect.any(String), expect.any(String), leader]);
}

test('replaces three nodes with one leader change, though it is interrupted and run again', async () => {
  const leader = await watch({});
  const first = operated.begin('roll --yes');
  await operated.lab.timeline.waitFor('hook-opened');
  first.interrupt();
  expect((await first.ended).code).toBe(130);

  expect(await operated.cli('roll --yes')).toMatchObject({ code: 0, err: '' });
  await expectCleanRoll(leader);
});

test.each([
  ['across the three groups of keep', false],
  ['K6: across those groups, with a rival that completes every hook at once', true],
])('rolls %s', async (_, rival) => {
  const leader = await watch({ identity: 'keep', apiserver: rival, rival });
  expect(await operated.cli('roll --yes')).toMatchObject({ code: 0, err: '' });
  // The leader is leaving from the moment it is prepared, which only the command knows.
  await expectCleanRoll(leader, 'leadership left only leaving nodes');

  if (!rival) return;
  const { timeline } = operated.lab;
  expect(timeline.of('hook-ended').map(({ by }) => by)).toContain('rival');
  for (const { instanceId, at } of timeline.of('instance').filter(({ state }) => state === 'Terminating')) {
    const own = timeline.of('node').filter((event) => event.instanceId === instanceId && event.at <= at);
    expect(own.findLast(({ kind }) => kind.startsWith('apiserver')).kind).toBe('apiserver-stopped');
  }
});
