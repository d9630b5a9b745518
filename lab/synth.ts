import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

const SYNTH_MILLISECONDS = 180_000;

/** Runs the CDK app as `cdk synth -c config=FILE` would, in a process of its own to keep the lab responsive. */
export async function synthesize(configFile: string, directory: string, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const child = spawn(process.execPath, ['--import', 'tsx', 'bin/app.ts'], {
    cwd: join(__dirname, '..'),
    env: {
      ...process.env,
      CDK_OUTDIR: directory,
      CDK_CONTEXT_JSON: JSON.stringify({ config: configFile }),
      // The checks of the template take five times as long as making it, and have tests of their own.
      CDK_VALIDATION: 'false',
    },
    stdio: ['ignore', 'ignore', 'pipe'],
    // A group of its own, so that the bundler can be ended with it.
    detached: true,
  });
  const kill = () => child.pid && child.exitCode === null && process.kill(-child.pid, 'SIGKILL');
  const timer = setTimeout(kill, SYNTH_MILLISECONDS);
  signal.addEventListener('abort', kill);
  try {
    const [errors] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    signal.throwIfAborted();
    if (child.exitCode !== 0)
      throw new Error(`The CDK app failed (${child.signalCode ?? child.exitCode}):\n${errors}`);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', kill);
  }
}
