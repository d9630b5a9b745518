import { symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { program } from '../../lab/programs';
import { scratch } from '../lambdas/etcd/support/script';
import { play, SCENARIO_TIMEOUT } from './scenario';

jest.setTimeout(SCENARIO_TIMEOUT);

test('a leader is handed over on nodes whose curl drops HTTP/2 trailers', async () => {
  // The lab gives its nodes the first curl on PATH.
  const folder = scratch();
  symlinkSync(await program('curl-7.76'), join(folder, 'curl'));
  process.env.PATH = `${folder}${delimiter}${process.env.PATH}`;

  await play({}, async (scenario) => {
    const [leader] = scenario.cast();
    scenario.model.terminateInGroup(leader);
    await scenario.settle(leader);
    const { clusters } = await scenario.verify('every instance is new');
    expect(clusters[0].removals).toMatchObject([{ instanceId: leader }]);
  });
});
