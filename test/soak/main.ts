import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError } from 'commander';
import { play, type Scenario } from '../scenarios/scenario';
import { DEPARTURES, Dice, MISHAPS } from './mishaps';

/** A mishap ends after at most this long, and then the handover has to finish. */
const LONGEST_MISHAP_SECONDS = 15;

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number, 1 or more.');
  return Number(text);
}

const { replacements, seed } = new Command('npm run soak --')
  .description('Replaces nodes of a real etcd cluster under write load, with random faults.')
  .option('--replacements <count>', 'how many nodes to replace, at least', wholeNumber, 30)
  .option('--seed <number>', 'which faults to draw', wholeNumber, randomInt(1, 1e9))
  .parse()
  .opts<{ replacements: number; seed: number }>();

/** One departure with one mishap, until the cluster is whole again. Returns how many nodes went. */
async function round(scenario: Scenario, dice: Dice): Promise<number> {
  const others = scenario.cast();
  const victim = others.splice(dice.below(others.length), 1)[0]!;
  const [how, departure] = dice.pick(Object.entries(DEPARTURES));
  const bearable = Object.entries(MISHAPS).filter(([, m]) => !(m.takesAMemberDown && departure.fatal));
  const [what, mishap] = dice.pick(bearable);
  const seconds = 3 + dice.below(LONGEST_MISHAP_SECONDS - 2);
  const role = victim === scenario.observer.leader() ? 'the leader' : 'a follower';
  process.stdout.write(`${role} is ${how}, and ${what} (${seconds} s) ... `);

  const startedAt = Date.now();
  const stage = { scenario, dice, victim, others };
  let endMishap: (() => void) | undefined = mishap.begin(stage);
  const heal = () => {
    endMishap?.();
    endMishap = undefined;
  };
  const timer = setTimeout(heal, seconds * 1000);
  try {
    const gone = departure.begin(stage);
    await scenario.settle(...gone);
    console.log(`whole after ${Math.round((Date.now() - startedAt) / 1000)} s`);
    return gone.length;
  } finally {
    clearTimeout(timer);
    heal();
  }
}

async function soak(scenario: Scenario): Promise<void> {
  let replaced = 0;
  for (let n = 1; replaced < replacements; n++) {
    process.stdout.write(`${String(replaced + 1).padStart(3)}. `);
    replaced += await round(scenario, new Dice(`${seed}/${n}`));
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

console.log(`Seed ${seed}`);
play({ signal: interrupt.signal }, soak).catch((error: Error) => {
  process.exitCode = interrupt.signal.aborted ? 130 : 1;
  if (interrupt.signal.aborted) return;
  console.error(
    `\n${error.message}\n\nThe same faults: npm run soak -- --seed ${seed} --replacements ${replacements}`,
  );
});
