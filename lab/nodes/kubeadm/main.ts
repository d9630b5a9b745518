import { isolate } from './isolate';

/** Runs the command that it is given where real nodes can be started, as their tests must be. */
isolate(process.argv.slice(2)).catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
