import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

const STEPS = ['observe', 'move-leader', 'stop-api', 'remove-member', 'retire', 'CompleteLifecycleAction'];

test('a Lambda that is killed before and after each step of a handover still rolls cleanly', () =>
  play({ apiserver: true, config: { leaseSeconds: 5 } }, async (scenario) => {
    const deaths = new Map(STEPS.map((step) => [step, ['kill-before', 'kill-after']]));
    scenario.lab.aws.intercept(({ caller, operation, params }) => {
      const step = operation === 'SendCommand' ? params.Parameters.verb[0] : operation;
      return caller === 'reconcile' ? deaths.get(step)?.shift() : undefined;
    });

    // Each death costs a lease, and some the expiry of a command too, so this takes twice as long as other rolls.
    await scenario.refresh({}, 2);
    await scenario.settle();
    await scenario.verify();
    expect([...deaths].filter(([, left]) => left.length > 0)).toEqual([]);
    const died = scenario.lab.timeline.of('invocation').filter(({ error }) => error);
    expect(died.length).toBeGreaterThanOrEqual(2 * STEPS.length);
  }));
