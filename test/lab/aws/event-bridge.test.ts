import { EventBridge, matches } from '../../../lab/aws/event-bridge';
import { Timers } from '../../../lab/aws/timers';

beforeEach(() => jest.useFakeTimers({ now: 0 }));
afterEach(() => jest.useRealTimers());

function busWith(rule) {
  const bus = new EventBridge(new Timers(), 1000);
  const times = [];
  bus.putRule('rule', { ...rule, deliver: () => times.push(Date.now()) });
  return { bus, times };
}

test('a pattern needs every field, with one of its values', () => {
  const pattern = { source: ['a', { prefix: 'aws.' }], detail: { group: ['cp'] } };
  expect(matches(pattern, { source: 'aws.ec2', detail: { group: 'cp', more: 1 } })).toBe(true);
  expect(matches(pattern, { source: 'b', detail: { group: 'cp' } })).toBe(false);
  expect(matches(pattern, { source: 'a', detail: { group: 'cp2' } })).toBe(false);
  expect(matches(pattern, { source: 'a' })).toBe(false);
  expect(() => matches({ source: [{ exists: true }] }, {})).toThrow('does not know the filter');
});

test("a schedule ticks in the lab's minutes until it is deleted", () => {
  const { bus, times } = busWith({ schedule: 'rate(5 minutes)' });
  jest.advanceTimersByTime(12_000);
  bus.deleteRule('rule');
  jest.advanceTimersByTime(12_000);
  expect(times.map((time) => Math.floor(time / 1000))).toEqual([5, 10]);
});

test.each([[[]], [[500]], [[0, 700]]])('an event can be lost, late or doubled: %j', (delays) => {
  const { bus, times } = busWith({ pattern: { source: ['aws.ec2'] } });
  bus.interfere(() => delays);
  for (const source of ['aws.ec2', 'aws.autoscaling']) bus.publish({ source, detailType: 'any', detail: {} });
  jest.advanceTimersByTime(1000);
  expect(times).toEqual(delays);
});
