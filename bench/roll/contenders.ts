import type { LabOptions } from '../../lab/lab';

export const NODES = 3;
export const BOOT_SECONDS = 4;
export const SETTLE_SECONDS = 1;
export const SSM_DELAY_MILLISECONDS = 1000;

/** One way of replacing the nodes. */
export interface Contender {
  title: string;
  lab: LabOptions;
  /** An instance refresh of each group in turn, or `etcd-handover roll`. */
  by: 'refresh' | 'roll';
}

/** Without pruning, the first dead member would block every later join. */
const noHook = { handover: false, prune: true };

export const CONTENDERS = {
  'power-off': { title: 'No hook, power-off', lab: noHook, by: 'refresh' },
  clean: { title: 'No hook, clean shutdown', lab: { ...noHook, shutdown: 'graceful' }, by: 'refresh' },
  script: { title: 'Shutdown script', lab: { ...noHook, shutdown: 'leave' }, by: 'refresh' },
  'join-first': { title: 'etcd-handover, join-first', lab: {}, by: 'refresh' },
  'remove-first': {
    title: 'etcd-handover, remove-first',
    // Launching first would have the replacement join before the order had any say.
    lab: { config: { order: 'remove-first' }, group: { launchTiming: 'alongside' } },
    by: 'refresh',
  },
  roll: { title: 'etcd-handover roll', lab: {}, by: 'roll' },
  'keep-no-hook': {
    title: 'keep: no hook, clean shutdown',
    lab: { identity: 'keep', handover: false, shutdown: 'graceful' },
    by: 'refresh',
  },
  keep: { title: 'keep: etcd-handover', lab: { identity: 'keep' }, by: 'refresh' },
} satisfies Record<string, Contender>;

export type ContenderName = keyof typeof CONTENDERS;
export const CONTENDER_NAMES = Object.keys(CONTENDERS) as ContenderName[];

/** Of the others, `clean` does as `script` does, and `remove-first` and `roll` as `join-first`. */
export const USUAL_CONTENDERS: ContenderName[] = [
  'power-off',
  'script',
  'join-first',
  'keep-no-hook',
  'keep',
];

export const contender = (name: ContenderName): Contender => CONTENDERS[name];
export const usesProduct = (name: ContenderName): boolean => contender(name).lab.handover !== false;

/** The group's warm-up, against a replacement whose etcd joins about a second after its boot. */
export const PACES = {
  early: { title: 'The replacement joins before the warm-up ends', warmupSeconds: 10 },
  late: { title: 'The replacement joins after the warm-up ends', warmupSeconds: 2 },
};

export type PaceName = keyof typeof PACES;
export const PACE_NAMES = Object.keys(PACES) as PaceName[];
