import type { Change } from '../command';
import { launchHookName, type Config } from '../../config';
import type { Hook, NodeAddress } from '../observation';
import type { ReasonCode } from '../explain';
import type { Node, Situation } from '../situation';
import { lasted, MINUTE, SECOND } from '../time';

/** An action that changes only the memory. */
export type Note =
  | { note: 'begin' | 'call-off' | 'prepared' | 'join-failed' | 'join-clear' | 'join-abandoned' | 'refuse' }
  | { note: 'skip'; step: 'drain' | 'stop-api' | 'retire' | 'delete-node' }
  | { note: 'close-pending'; tookEffect: boolean }
  | { note: 'adopt'; cluster: string; clusterId?: string };

export type Action =
  | { kind: 'idle' }
  | { kind: 'wait' }
  /** Ask again for the result of the pending change. */
  | { kind: 'follow-up' }
  | { kind: 'change'; change: Change }
  | { kind: 'complete'; hook: Hook; result: 'CONTINUE' | 'ABANDON' }
  | { kind: 'cancel-refresh'; groups: string[] }
  | ({ kind: 'note' } & Note);

export interface Decision {
  action: Action;
  /** For a wait, a key of `REASONS`. */
  code: string;
  message: string;
  /** The instance whose handover or join this is part of. */
  instanceId?: string;
  requestId?: string;
}

/** A rule proposes decisions in order of preference. The first that is not a wait is taken. */
export type Proposals = Iterable<Decision>;

export const wait = (code: ReasonCode, node: Node | undefined, message: string): Decision => ({
  action: { kind: 'wait' },
  code,
  message,
  instanceId: node?.id,
});

export const note = (what: Note, node: Node | undefined, message: string): Decision => ({
  action: { kind: 'note', ...what },
  code: what.note,
  message,
  instanceId: node?.id,
});

export function complete(
  node: Node,
  hookName: Config['hookName'],
  code: string,
  message: string,
  result: 'CONTINUE' | 'ABANDON' = 'CONTINUE',
): Decision {
  const hook = { group: node.record.group, name: hookName, instanceId: node.id };
  return { action: { kind: 'complete', hook, result }, code, message, instanceId: node.id };
}

/** Only for a node that is held or gated. */
export const hookHolding = (config: Config, node: Node): string =>
  node.held ? config.hookName : launchHookName(config);

/** Only for a node that has answered, which takes an address. */
export const addressOf = (node: Node): NodeAddress => ({
  instanceId: node.id,
  address: node.record.address!,
});

export const changeKey = (change: Change): string =>
  [
    change.verb,
    change.on.instanceId,
    ...('member' in change ? [change.through, change.cluster, change.member] : []),
    ...('subject' in change ? [change.subject.instanceId] : []),
  ].join(' ');

export const timesTried = ({ memory }: Situation, change: Change): number =>
  memory.tries[changeKey(change)]?.count ?? 0;

/** Proposes the least tried of several ways to the same end, or a wait while that one is backing off. */
export function attempt(
  situation: Situation,
  node: Node | undefined,
  ways: Change[],
  describe: (change: Change) => string,
): Decision {
  const { memory, now } = situation;
  const [change] = ways.toSorted((a, b) => timesTried(situation, a) - timesTried(situation, b));
  if (!change) return wait('node-unreachable', node, 'No node that could make the next change is answering.');

  const tries = memory.tries[changeKey(change)];
  const backOff =
    change.verb === 'backup' ? MINUTE : Math.min(2 ** ((tries?.count ?? 0) - 1) * SECOND, MINUTE);
  if (tries && !lasted(tries.at, backOff, now)) {
    return wait(
      'change-failed',
      node,
      `${change.verb} on ${change.on.instanceId} is to be tried again: ${tries.detail}`,
    );
  }
  return {
    action: { kind: 'change', change },
    code: change.verb,
    message: describe(change),
    instanceId: node?.id,
  };
}
