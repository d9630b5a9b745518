import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { simulate } from './run';

// The command bundles the simulator, which then runs several times as fast as inside jest.
test('the promises hold for 2,000 seeds', () => {
  const command = ['--import', 'tsx', join(__dirname, 'main.ts'), '--seeds', '2000', '--jobs', '1'];
  const { status, stdout } = spawnSync(process.execPath, command, {
    encoding: 'utf8',
    timeout: 900_000,
    maxBuffer: 1e8,
  });
  expect(stdout).toMatch(/^2000 seeds in \d+ s, 0 with a violation$/m);
  expect(status).toBe(0);
}, 900_000);

test('a seed replays exactly, and another seed differs', async () => {
  const { transcript } = await simulate(7);
  expect((await simulate(7)).transcript).toEqual(transcript);
  expect((await simulate(8)).transcript.slice(1)).not.toEqual(transcript.slice(1));
});
