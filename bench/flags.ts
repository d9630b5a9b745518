import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { Plan } from './departure';
import { FLAG_SET_NAMES, WAY_NAMES } from './departure/contenders';
import {
  CONTENDER_NAMES,
  PACE_NAMES,
  USUAL_CONTENDERS,
  type ContenderName,
  type PaceName,
} from './roll/contenders';

const PARTS = ['departures', 'rolls', 'footprint'];

export interface Flags {
  /** On real nodes. Without contenders if that part is left out, as are the rolls. */
  departures: Plan;
  /** Keeps the departures that `out` has. */
  resume: boolean;
  rounds: number;
  contenders: ContenderName[];
  paces: PaceName[];
  /** Instead of each pace's own. */
  warmup?: number;
  footprint: boolean;
  out: string;
}

interface Given extends Partial<Record<'parts' | 'contenders' | 'paces' | 'apiFlags', string[]>> {
  quick?: true;
  resume?: true;
  report?: true;
  rounds?: number;
  warmup?: number;
  footprint: boolean;
  out: string;
}

const whole = (min: number, max: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
};

const among = <T extends string>(all: T[], chosen: string[] = all) =>
  all.filter((name) => chosen.includes(name));

/** Prints what is wrong, or the help, and then throws a `CommanderError`. */
export function parseFlags(args: string[]): Flags {
  const names = [...new Set([...CONTENDER_NAMES, ...WAY_NAMES])];
  const given = new Command('npm run bench --')
    .description('Measures what replacing a node does to Kubernetes, with and without etcd-handover.')
    .addOption(new Option('--parts <names...>', 'only these').choices(PARTS))
    .addOption(new Option('--quick', 'one round').conflicts('rounds'))
    .option('--rounds <count>', 'instead of 3 for a departure and 5 for a roll', whole(1, 100))
    .addOption(new Option('--contenders <names...>', 'these, in each part that has them').choices(names))
    .addOption(new Option('--api-flags <names...>', 'departures: only these').choices(FLAG_SET_NAMES))
    .option('--resume', 'departures: makes only those that the output folder lacks')
    .addOption(
      new Option(
        '--report',
        "measures nothing, and redoes the saved departures' tables and picture",
      ).conflicts('parts'),
    )
    .addOption(new Option('--paces <names...>', 'rolls: instead of late').choices(PACE_NAMES))
    .option('--warmup <seconds>', "rolls: the groups' warm-up, instead of each pace's own", whole(0, 60))
    .option('--no-footprint', 'leaves out calls, bundle and cost')
    .option('--out <folder>', 'for the results and the pictures', 'bench.out')
    .exitOverride()
    .parse(args, { from: 'user' })
    .opts<Given>();
  const { contenders, paces, warmup, report } = given;
  // Who asks for a pace or a warm-up means the rolls.
  const parts = report ? [] : (given.parts ?? (paces || warmup !== undefined ? PARTS.slice(1) : PARTS));
  const rounds = given.quick ? 1 : given.rounds;
  return {
    departures: {
      contenders: parts.includes('departures') ? among(WAY_NAMES, contenders) : [],
      flagSets: among(FLAG_SET_NAMES, given.apiFlags),
      rounds: rounds ?? 3,
    },
    resume: given.resume ?? report ?? false,
    rounds: rounds ?? 5,
    contenders: parts.includes('rolls') ? among(CONTENDER_NAMES, contenders ?? USUAL_CONTENDERS) : [],
    paces: among(PACE_NAMES, paces ?? ['late']),
    warmup,
    footprint: given.footprint && parts.includes('footprint'),
    out: resolve(process.env.INIT_CWD ?? '', given.out),
  };
}
