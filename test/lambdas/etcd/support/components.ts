import { spawn } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { retry } from '../../../../lab/nodes/wait';
import { scratch, write } from './script';

export const until = (what, check) => retry(what, { seconds: 30, everyMs: 20 }, check);

const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

/** A real process with the name of a part of the control plane. `events()` has the time of each event. */
export async function component(name, flags = [], enter = []) {
  const folder = scratch();
  const [binary, log] = [join(folder, name), join(folder, 'log')];
  symlinkSync(process.execPath, binary);
  const [first, ...rest] = [
    ...enter,
    binary,
    join(__dirname, 'fake-component.mjs'),
    `--log=${log}`,
    ...flags,
  ];
  const child = spawn(first, rest, { stdio: 'ignore' });
  const exited = new Promise((resolve) => child.on('exit', resolve));
  cleanUps.push(() => (child.kill('SIGKILL'), exited));
  const events = () =>
    Object.fromEntries(
      [...readFileSync(log, 'utf8').matchAll(/(\S+) (\d+)/g)].map(([, event, at]) => [event, Number(at)]),
    );
  await until(`${name} to start`, () => expect(events()).toHaveProperty('started'));
  return { pid: child.pid, events, signal: (signal) => child.kill(signal) };
}

/** As the kubelet does, sends one SIGTERM when the manifest goes. */
export async function staticPod(manifest, name, flags = [], enter = []) {
  write(manifest, name);
  const started = await component(name, flags, enter);
  const timer = setInterval(() => {
    if (existsSync(manifest)) return;
    clearInterval(timer);
    started.signal('SIGTERM');
  }, 20);
  cleanUps.push(() => clearInterval(timer));
  return started;
}
