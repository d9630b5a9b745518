import { timelines } from '../../../cli/commands/history';

/** Each line is `second instance kind`. */
const of = (...lines) =>
  timelines(
    lines.map((line, sequence) => {
      const [second, instanceId, kind] = line.split(' ');
      return {
        sequence,
        at: second * 1000,
        kind,
        code: kind,
        message: '',
        ...(instanceId !== '-' && { instanceId }),
      };
    }),
  );

test('handovers that overlap are told apart, and each step is timed', () => {
  const [a, b, cluster] = of(
    '0 a hook',
    '1 b hook',
    '2 a change',
    '3 b wait',
    '4 a note',
    '5 a result',
    '6 a wait',
    '7 - note',
    '66 a complete',
  );
  expect(a).toMatchObject({ instanceId: 'a', startedAt: 0, completedAt: 66_000 });
  expect(a.steps.map((step) => step.seconds)).toEqual([null, 3, null, null, 60, null]);
  expect(b).toMatchObject({
    instanceId: 'b',
    completedAt: null,
    steps: [{ seconds: null }, { seconds: null }],
  });
  expect(cluster.instanceId).toBeNull();
});

test("an instance's join and its handover are two timelines, and tidying up stays with the one before", () => {
  const all = of(
    '0 a hook',
    '9 a complete',
    '20 a hook',
    '30 a complete',
    '40 a change',
    '41 a result',
    '5000 a change',
  );
  expect(all.map(({ steps }) => steps.length)).toEqual([2, 4, 1]);
});
