import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { retry } from '../../../lab/nodes/wait';

const ROOT = join(__dirname, '..', '..', '..');

/** Each process of a lab has its folder in its arguments, its environment or its working folder. */
function processesIn(folder) {
  return fs.readdirSync('/proc').flatMap((pid) => {
    try {
      const [command, environment] = ['cmdline', 'environ'].map((file) =>
        fs.readFileSync(`/proc/${pid}/${file}`, 'utf8'),
      );
      const traces = command + environment + fs.readlinkSync(`/proc/${pid}/cwd`);
      return traces.includes(folder) ? [{ pid: Number(pid), command: command.replaceAll('\0', ' ') }] : [];
    } catch {
      return [];
    }
  });
}

/** Gives a function that runs `npm run lab -- up`, as a terminal would. What a test leaves running is stopped. */
export function useLabCommand() {
  const started = [];
  afterEach(() => Promise.all(started.splice(0).map((clean) => clean())));

  return (...flags) => {
    const folder = fs.mkdtempSync(join(tmpdir(), 'lab-command-'));
    const file = join(folder, 'state.json');
    const npm = spawn('npm', ['run', '--silent', 'lab', '--', 'up', '--state', file, ...flags], {
      cwd: ROOT,
      env: { ...process.env, TMPDIR: folder },
      detached: true,
    });
    let output = '';
    for (const stream of [npm.stdout, npm.stderr]) stream.on('data', (chunk) => (output += chunk));
    const exited = once(npm, 'exit').then(([code]) => code);
    const state = () => JSON.parse(fs.readFileSync(file, 'utf8'));
    const until = (condition, seconds = 120) =>
      retry(`${condition}`, { seconds, everyMs: 50 }, () => {
        if (!condition()) throw new Error(`The lab said:\n${output}`);
      });
    started.push(async () => {
      npm.kill('SIGTERM');
      await exited;
      fs.rmSync(folder, { recursive: true, force: true });
    });

    return {
      npm,
      exited,
      state,
      until,
      output: () => output,
      processes: () => processesIn(folder),
      leftovers: () => fs.readdirSync(folder).filter((name) => name.startsWith('etcd-handover')),

      async ready(seconds) {
        await until(() => fs.existsSync(file) || npm.exitCode !== null, seconds);
        if (npm.exitCode !== null) throw new Error(`The lab did not start:\n${output}`);
        const { endpoint, region } = state();
        return new AutoScaling({ endpoint, region });
      },
    };
  };
}

/** Refreshes the first group, and resolves once a replacement runs and the product is at work. */
export async function startRolling(lab) {
  const scaling = await lab.ready();
  const before = lab.state().nodes.map(({ instanceId }) => instanceId);
  await scaling.startInstanceRefresh({
    AutoScalingGroupName: lab.state().groups[0],
    Preferences: { InstanceWarmup: 1 },
  });
  await lab.until(() => lab.state().nodes.some(({ instanceId }) => !before.includes(instanceId)));
  await lab.until(() => lab.output().includes('reconcile: '));
  const running = lab.processes().map(({ command }) => command);
  expect(running).toEqual(expect.arrayContaining([expect.stringContaining('runtime.mjs')]));
  expect(lab.processes().map(({ pid }) => pid)).toContain(lab.state().nodes.at(-1).etcdPid);
}
