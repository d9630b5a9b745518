import { changeSchema } from '../../lambdas/core/command';
import { REASONS } from '../../lambdas/core/explain';
import { CAUSES } from './causes';
import { MACHINERY_FAULTS } from './faults';
import { TROUBLES } from './troubles';

const verbs = changeSchema.options.flatMap(({ shape }) =>
  'options' in shape.verb ? shape.verb.options : [shape.verb.value],
);
const completions = [
  'handed-over',
  'not-a-member',
  'no-launch',
  'cluster-ending',
  'volume-needed',
  'abandoned',
  'released',
  'observed',
];
const launches = ['joined', 'founder', 'no-place', 'warm-pool', 'join-abandoned'];
const notes = [
  'begin',
  'call-off',
  'prepared',
  'skip',
  'join-failed',
  'join-clear',
  'refuse',
  'adopt',
  'cancel-refresh',
  'hook-lost',
];

/** Everything that a long run must have met at least once, or its silence proves little. */
export const EXPECTED: string[] = [
  ...[...verbs, ...completions, ...launches, ...notes].map((name) => `action ${name}`),
  ...Object.keys(REASONS).map((name) => `reason ${name}`),
  ...Object.keys(CAUSES).map((name) => `cause ${name}`),
  ...[...Object.keys(MACHINERY_FAULTS), ...Object.keys(TROUBLES)].map((name) => `fault ${name}`),
];
