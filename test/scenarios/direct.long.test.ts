import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

test('the direct transport rolls a cluster from its own bundle, without SSM', () =>
  play({ config: { transport: 'direct' } }, async (scenario) => {
    await scenario.refresh();
    await scenario.verify();
    expect(scenario.lab.aws.calls({ service: 'ssm' })).toEqual([]);
  }));
