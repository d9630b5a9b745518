import fc from 'fast-check';
import { copyOf } from '../../../lambdas/core/state';
import { fromStored, readMemory, toStored } from '../../../lambdas/core/stored';

const [time, text, flag] = [fc.nat(), fc.string(), fc.boolean()];
const one = (...values) => fc.constantFrom(...values);
const some = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });
const byId = (value) => fc.dictionary(one('a', 'b', 'i-1'), value);

const step = some({ state: one('tried', 'done', 'failed', 'skipped'), at: time }, { sent: flag });
const instance = some(
  { group: text, firstSeenAt: time, aliases: fc.array(text) },
  {
    ...{
      launchedAt: time,
      address: text,
      voted: flag,
      served: flag,
      unready: flag,
      removed: flag,
      founder: flag,
    },
    ...{ missingSince: time, silentSince: time, launchHook: some({ since: time }, { observeOnly: flag }) },
    join: some(
      { attempts: time, state: one('running', 'ran', 'failed', 'clear', 'abandoned'), at: time },
      { excused: flag },
    ),
    departure: some(
      { since: time },
      {
        hook: some({ since: time }, { opened: flag, observeOnly: flag }),
        end: some({ by: one('us', 'another'), at: time }),
        retained: flag,
      },
    ),
    handover: some(
      {
        since: time,
        steps: some({}, { backup: step, drain: step, 'stop-api': step }),
        stage: fc.oneof(one({ is: 'under-way' }), some({ is: one('prepared', 'called-off'), at: time })),
      },
      { wasServing: flag },
    ),
    cleanUp: fc.subarray(['drain', 'stop-api', 'retire', 'delete-node']),
    fence: some({ at: time, blank: flag }),
    completion: some({ at: time, hook: text, code: text, message: text }, { requestId: text }),
    termination: fc.oneof(
      some({ stage: one('confirmed'), at: time }),
      some({ stage: one('outlived', 'cleared'), at: time, outlivedAt: time }),
    ),
  },
);
const member = some(
  { name: text, peerUrls: fc.array(text), learner: flag },
  {
    seenAt: time,
    instanceId: text,
    version: text,
    inEndpointSince: time,
    ...{ ailingSince: time, lapses: time, slowAt: time, unproven: flag },
    data: some({ is: one('same', 'diverged', 'disputed'), at: time }),
    spell: some({ of: one('healthy', 'unreachable', 'cut-off'), since: time }),
  },
);
const on = { instanceId: 'i-1', address: '10.0.0.1' };
const change = one(
  { verb: 'join', on },
  { verb: 'retire', on, ifBlank: true },
  { verb: 'remove-member', on, cluster: 'main', member: 'a' },
);
const hold = { code: text, message: text };
const tried = (succeeded, detail) =>
  some({ verb: one('join'), count: time, at: time, succeeded: one(succeeded), detail: one(detail) });
const state = some(
  {
    clusters: byId(
      some(
        { id: text, members: byId(member) },
        {
          commitIndex: time,
          mixedVersionsSince: time,
          pinnedAt: time,
          answeredVia: text,
          lostSince: time,
          corruptSince: time,
          comparison: some({ at: time }, { failures: time, problem: text }),
        },
      ),
    ),
    instances: byId(instance),
    inFlight: fc.array(
      some({ change, expiresAt: time, overAt: time, decidedAt: time }, { instanceId: text, requestId: text }),
      { maxLength: 2 },
    ),
    tries: some({}, { 'join i-1': fc.oneof(tried(true, 'done'), tried(false, 'failed: not done')) }),
    ...{ lastExpiresAt: time, settled: fc.array(text), sequence: time, outbox: one([]) },
  },
  {
    ...{ ending: flag, observing: flag, lookedAt: time, shortSince: time },
    repairs: some({ count: time, at: time, instanceId: text }),
    wait: some({ ...hold, since: time }, { instanceId: text, blockers: fc.array(some(hold)) }),
    stall: some({ since: time }, { notified: some({ code: text, at: time }), cancelledAt: time }),
  },
);

test('every state comes back from the table as it went in', () => {
  fc.assert(
    fc.property(state, (before) => {
      const after = fromStored(readMemory(JSON.parse(JSON.stringify(toStored(before)))));
      expect(copyOf(after)).toEqual({ ...copyOf(before), version: 1 });
    }),
  );
});

test('what the first release stored is written back with nothing lost', () => {
  const fixture = jest.requireActual('../../fixtures/table-mid-handover.json');
  const stored = JSON.parse(fixture.items.find(({ pk }) => pk.S === 'state').memory.S);
  expect(Object.keys(stored.instances).length).toBeGreaterThan(0);
  expect(toStored(fromStored(readMemory(stored)))).toMatchObject(stored);
});
