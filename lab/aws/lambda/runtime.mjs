// What Lambda's Node.js runtime does, in a child process of the lab. Plain JavaScript, to start quickly.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import process from 'node:process';

const { LAMBDA_TASK_ROOT: root, _HANDLER: entry } = process.env;
const [file, name] = entry.split('.');

process.on('disconnect', () => process.exit());

process.on('message', async ({ event, context, deadline }) => {
  try {
    const require = createRequire(join(root, 'index.js'));
    const result = await require(`./${file}`)[name](event, {
      ...context,
      getRemainingTimeInMillis: () => deadline - Date.now(),
    });
    answer({ result: result ?? null });
  } catch (error) {
    answer({ error: { errorType: error?.name ?? 'Error', errorMessage: error?.message ?? String(error) } });
  }
});

/** Down the same pipe as the logs, so that no answer overtakes what was logged before it. */
function answer(outcome) {
  process.stdout.write(`\0${JSON.stringify(outcome)}\n`);
}
