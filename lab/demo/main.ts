import { brokenPromises, PROMISE_NAMES } from '../observer';
import { NODES, refreshOnce, WARMUP_SECONDS, WRITES_PER_SECOND } from './refresh';
import { table } from './table';

const INTRODUCTION = `\
An instance refresh replaces ${NODES} etcd nodes, twice, while a client makes ${WRITES_PER_SECOND} writes a second.
etcd, the Lambda bundle and the node script are real; AWS is a stand-in on this machine.
Both runs launch before they terminate, warm up for ${WARMUP_SECONDS} s and shut nodes down cleanly.`;

async function main(signal: AbortSignal): Promise<void> {
  console.log(INTRODUCTION);
  console.log('\nWithout etcd-handover\n');
  const baseline = await refreshOnce(false, console.log, signal);
  console.log('\nWith etcd-handover\n');
  const run = await refreshOnce(true, console.log, signal);
  console.log(`\n${table({ 'Without etcd-handover': baseline, 'With etcd-handover': run })}\n`);

  const broken = brokenPromises(run);
  // No API server runs in the demo, so nothing is claimed of them.
  for (const name of PROMISE_NAMES.filter((promise) => !promise.startsWith('API servers'))) {
    console.log(broken[name] ? `BROKEN  ${name}: ${broken[name].join('; ')}` : `kept    ${name}`);
  }
  if (Object.keys(broken).length > 0) process.exitCode = 1;
}

const interrupt = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());
process.stdout.on('error', () => interrupt.abort());

main(interrupt.signal).catch((error: Error) => {
  if (!interrupt.signal.aborted) console.error(`error: ${error.message}`);
  process.exitCode = interrupt.signal.aborted ? 130 : 1;
});
