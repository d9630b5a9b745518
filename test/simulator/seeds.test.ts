import { replayCommand, runBatch } from './batch';
import { simulate } from './run';

const BATCH = 100;
const firsts = Array.from({ length: 2000 / BATCH }, (_, n) => 1 + n * BATCH);

test.each(firsts)('the promises hold for the hundred seeds from %i', async (first) => {
  const [failure] = (await runBatch(first, first + BATCH)).failures;
  const transcript = failure ? (await simulate(failure.seed)).transcript.join('\n') : '';
  expect(failure && `${transcript}\nReplay it with: ${replayCommand(failure.seed)}`).toBeUndefined();
});

test('a seed replays exactly, and another seed differs', async () => {
  const { transcript } = await simulate(7);
  expect((await simulate(7)).transcript).toEqual(transcript);
  expect((await simulate(8)).transcript.slice(1)).not.toEqual(transcript.slice(1));
});
