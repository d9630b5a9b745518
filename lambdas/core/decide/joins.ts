import { launchHookName } from '../../config';
import { describeMember, isStaying, newestFirst, votersOf, type Node, type Situation } from '../situation';
import { lasted, MINUTE } from '../time';
import { growthProblem, newcomerVersionProblem } from './compatibility';
import { addressOf, attempt, complete, note, wait, type Decision, type Proposals } from './decision';
import { membershipDoubt } from './letting-go';
import { unfitVoter, unrestObjection } from './strength';

/** How long a node has, after its join command ends, to become a healthy voter. */
const BECOME_VOTER_WITHIN = 5 * MINUTE;

/** Runs `joinCommand` on the instances that are no members yet, one at a time. */
export function* runJoins(situation: Situation): Proposals {
  if (situation.config.joinCommand === undefined) return;
  const staying = situation.nodes.filter(
    (node) => isStaying(node) && node.state === 'running' && node.phase !== 'aside',
  );

  const unfinished = staying.filter(
    ({ record }) => record.join?.state === 'ran' || record.join?.state === 'failed',
  );
  for (const node of unfinished) yield afterAttempt(situation, node);
  // A failed attempt that left a member stops the next join through the cluster's own health.
  // safety: one join at a time
  if (unfinished.some(({ record }) => record.join?.state === 'ran')) return;

  const candidates = staying.filter(({ record, members }) =>
    record.join ? record.join.state === 'clear' : !record.voted && members.length === 0,
  );
  for (const node of candidates.sort((a, b) => newestFirst(b, a))) yield* join(situation, node);
}

function* join(situation: Situation, node: Node): Proposals {
  const { config, clusters, wanted } = situation;
  const attempts = node.record.join?.attempts ?? 0;
  // safety: attempts are bounded
  if (attempts >= config.joinAttempts) {
    const message = `Giving up on ${node.id} after ${attempts} failed join(s). The output of each is on the node.`;
    yield node.gated
      ? complete(node, launchHookName(config), 'join-abandoned', message, 'ABANDON')
      : note({ note: 'join-abandoned' }, node, message);
    return;
  }
  // With remove-first a join waits for a free place, unless no member can go before it.
  const voters = votersOf(clusters[0]!).filter(
    ({ node }) => node?.group?.desired && node.phase !== 'parked',
  ).length;
  if (config.order === 'remove-first' && voters >= wanted && voters > 1) return;

  const objection = joinObjection(situation, node);
  // safety: a join runs only on a blank node, into a settled cluster
  if (objection) yield objection;
  else {
    const message = `Running joinCommand on ${node.id} (attempt ${attempts + 1} of ${config.joinAttempts}).`;
    yield attempt(situation, node, [{ verb: 'join', on: addressOf(node) }], () => message);
  }
}

function joinObjection(situation: Situation, node: Node): Decision | undefined {
  const objections = situation.clusters.flatMap((cluster) => {
    const version = newcomerVersionProblem(cluster, node) ?? growthProblem(cluster);
    if (version) return wait('version-mismatch', node, version);
    return unrestObjection(cluster, node) ?? unfitVoter(situation, node, votersOf(cluster)) ?? [];
  });
  return notBlank(situation, node) ?? objections[0];
}

/** A join or a reset may wipe the node, so it must hold nothing that anyone could want. */
function notBlank(situation: Situation, node: Node): Decision | undefined {
  if (!node.answer)
    return wait('node-unreachable', node, `${node.id} is to join, but does not answer (${node.silence}).`);
  const [member] = node.members;
  if (member)
    return wait(
      'join-incomplete',
      node,
      `The join of ${node.id} failed, but ${describeMember(member)} may be voting.`,
    );
  const foreign = situation.clusters
    .flatMap((cluster) => cluster.foreign)
    .find((entry) => entry.node === node);
  if (foreign)
    return wait('foreign-cluster', node, `${node.id} runs a cluster of its own (id ${foreign.clusterId}).`);
  return membershipDoubt(situation, node);
}

function afterAttempt(situation: Situation, node: Node): Decision {
  const { state, at } = node.record.join!;
  if (state === 'ran') {
    return lasted(at, BECOME_VOTER_WITHIN, situation.now)
      ? note(
          { note: 'join-failed' },
          node,
          `${node.id} has not become a healthy voter since its join command ended.`,
        )
      : wait(
          'awaiting-replacement',
          node,
          `${node.id} has run its join command, and is not a healthy voter yet.`,
        );
  }
  const objection = notBlank(situation, node);
  // safety: a node that may be a member is never reset
  if (objection) return objection;
  if (situation.config.resetCommand === undefined) {
    return note({ note: 'join-clear' }, node, `The failed join of ${node.id} left no member behind.`);
  }
  return attempt(
    situation,
    node,
    [{ verb: 'reset', on: addressOf(node) }],
    () => `Running resetCommand on ${node.id}.`,
  );
}
