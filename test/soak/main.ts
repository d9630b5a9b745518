import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command, InvalidArgumentError, Option } from 'commander';
import { play, type Scenario } from '../scenarios/scenario';
import { DEPARTURES } from './departures';
import { API_MISHAPS, MISHAPS, type Mishap } from './mishaps';
import { Dice } from './round';

type Mishaps = [string, Mishap][];

/** A mishap is told to end after at most this long, and then the handover has to finish. */
const LONGEST_MISHAP_SECONDS = 15;

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}

const { replacements, seed, only } = new Command('npm run soak --')
  .description('Replaces nodes of a real etcd cluster under write load, with random faults.')
  .option('--replacements <count>', 'how many nodes to replace, at least', wholeNumber, 30)
  .option('--seed <number>', 'which faults to draw', wholeNumber, randomInt(1, 1e9))
  .addOption(
    new Option('--only <fault>', 'draw no other').choices(Object.keys({ ...MISHAPS, ...API_MISHAPS })),
  )
  .parse()
  .opts<{ replacements: number; seed: number; only?: string }>();

/** One departure with one mishap, until the cluster is whole again. Returns how many nodes went. */
async function round(scenario: Scenario, dice: Dice, mishaps: Mishaps): Promise<number> {
  const others = scenario.cast();
  const victim = others.splice(dice.below(others.length), 1)[0]!;
  const [what, mishap] = dice.pick(mishaps);
  const bearable = Object.entries(DEPARTURES).filter(([, { fatal }]) => !(fatal && mishap.takesAMemberDown));
  const [how, departure] = dice.pick(bearable);
  const seconds = 3 + dice.below(LONGEST_MISHAP_SECONDS - 2);
  const role = victim === scenario.observer.leader() ? 'the leader' : 'a follower';
  process.stdout.write(`${role} is ${how}, and ${what} (${seconds} s) ... `);

  const startedAt = Date.now();
  const stage = { scenario, dice, victim, others };
  const endMishap = mishap.begin(stage);
  const gone = departure.begin(stage);
  const whole = scenario.settle(...gone);
  await Promise.race([whole, sleep(seconds * 1000, undefined, { ref: false })]);
  await endMishap();
  await whole;
  console.log(`whole after ${Math.round((Date.now() - startedAt) / 1000)} s`);
  return gone.length;
}

async function soak(scenario: Scenario, mishaps: Mishaps, wanted: number): Promise<void> {
  let replaced = 0;
  for (let n = 1; replaced < wanted; n++) {
    process.stdout.write(`${String(replaced + 1).padStart(3)}. `);
    replaced += await round(scenario, new Dice(`${seed}/${n}`), mishaps);
  }
  // A leader that dies or freezes can only be followed by an election.
  const { load, clusters } = await scenario.verify(
    'every instance is new',
    'leadership left only leaving nodes',
    'no election by timeout',
  );
  console.log(
    `${replaced} replacements: ${load.acknowledged} writes acknowledged, ${load.lost} lost, ${load.failed} failed; ` +
      `${clusters[0]!.secondsWithoutQuorum} s without quorum; no hook ended early.`,
  );
}

const interrupt = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interrupt.abort());

async function main(): Promise<void> {
  console.log(`Seed ${seed}`);
  for (const apiserver of [false, true]) {
    const mishaps = Object.entries(apiserver ? API_MISHAPS : MISHAPS).filter(
      ([what]) => !only || what === only,
    );
    if (mishaps.length === 0) continue;
    const wanted = apiserver && !only ? Math.ceil(replacements / 10) : replacements;
    await play({ apiserver, signal: interrupt.signal }, (scenario) => soak(scenario, mishaps, wanted));
  }
}

main().catch((error: Error) => {
  process.exitCode = interrupt.signal.aborted ? 130 : 1;
  if (interrupt.signal.aborted) return;
  const flags = `--seed ${seed} --replacements ${replacements}${only ? ` --only '${only}'` : ''}`;
  console.error(`\n${error.message}\n\nThe same faults: npm run soak -- ${flags}`);
});
