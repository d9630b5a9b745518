import { delayOf } from '../../bench/roll/delay';
import { disturbanceOf } from '../../bench/roll/figures';
import { sample, step, trace, trip } from './traces';

describe('what a roll did to the clients', () => {
  test('counts the failures from its start, and those that no change of leader explains', () => {
    const samples = [
      sample(9, 5, { error: 'before' }),
      sample(11, 5),
      sample(12, 5, { error: 'reset' }),
      sample(16, 5000, { error: 'late' }),
      sample(20.1, 5, { error: 'reset' }),
    ];
    expect(disturbanceOf(trace({ traffic: { samples }, steps: [step(20, 'leader-changed')] }))).toMatchObject(
      {
        requests: 4,
        failed: 3,
        failedBesideFollowers: 1,
        errors: { reset: 2, late: 1 },
        p99Milliseconds: 5000,
        leaderChanges: 1,
        rollSeconds: 28,
      },
    );
  });

  test('only an acknowledged write ends a gap, and one that never ends lasts to the end', () => {
    const samples = [
      sample(11, 1000, { wrote: 'x' }),
      sample(20, 5, { wrote: 'y', error: 'reset' }),
      sample(30, 5),
    ];
    expect(disturbanceOf(trace({ traffic: { samples }, wholeAt: undefined }))).toMatchObject({
      longestWriteGapSeconds: 28,
      rollSeconds: null,
    });
  });

  test('a write that the watch never delivered is late until the end', () => {
    const samples = [sample(11, 0, { wrote: 'x' }), sample(35, 0, { wrote: 'y' })];
    const delay = (seen) =>
      disturbanceOf(trace({ traffic: { samples, watches: [{ seen }] } })).longestWatchDelaySeconds;
    expect([delay({ x: 13_000, y: 35_000 }), delay({ x: 13_000 })]).toEqual([2, 5]);
  });

  test.each([
    [[9, 19, 29, 39], 0],
    [[8, 19, 29, 39], 1],
    [[9, 20, 29], 2],
  ])('renewals at %j lose the lease %i times', (seconds, leasesLost) => {
    const renewals = seconds.map((at) => at * 1000);
    expect(disturbanceOf(trace({ traffic: { renewals } }))).toMatchObject({ leasesLost });
  });
});

describe("the product's own delay", () => {
  const arrival = (id, at) => [
    step(at, 'launched', id),
    step(at + 4, 'joining', id),
    step(at + 5, 'joined', id),
    step(at + 8, 'api-ready', id),
  ];
  const departure = (id, from, to) => [
    step(from, 'terminating', id),
    step(to, 'hook-ended', id),
    step(to, 'off', id),
  ];
  const replace = { keep: false, serial: false };

  test('counts the trips from a fit replacement to the end of the hook', () => {
    const steps = [...arrival('x', 10), ...departure('a', 12, 22)];
    const trips = [13, 17, 19, 20, 21, 23].map((at) => trip(at));
    expect(delayOf(trace({ steps, trips }), replace)).toEqual({
      roundTrips: [3],
      roundTripSeconds: 1,
      requiredSeconds: 8 + 6,
    });
  });

  test('a look while a further node joins is waiting, but an order counts', () => {
    const steps = [...arrival('x', 10), ...arrival('y', 15), ...departure('a', 12, 25)];
    const trips = [trip(20), trip(21, 'stop-api'), trip(24)];
    expect(delayOf(trace({ steps, trips }), replace).roundTrips).toEqual([2]);
  });

  test('what may overlap is required only once', () => {
    const steps = [
      ...arrival('x', 10),
      ...arrival('y', 30),
      ...departure('a', 10, 15),
      ...departure('b', 30, 35),
    ];
    const required = (shape) => delayOf(trace({ steps, trips: [trip(11)] }), shape).requiredSeconds;
    expect(required(replace)).toBe(8 + 6 + 6);
    expect(required({ keep: false, serial: true })).toBe(2 * (8 + 6));
    expect(required({ keep: true, serial: false })).toBe(2 * (6 + 3));
  });
});
