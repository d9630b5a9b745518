import type { Pending } from '../stored';
import { isCertain, type Situation } from '../situation';
import { note, type Decision } from './decision';

/** The lease cannot fence a command that SSM still holds, so nothing else changes until this one is over. */
export function followPending({ clusters, nodes, observation }: Situation, pending: Pending): Decision {
  const { change, instanceId } = pending;
  const what = `${change.verb} on ${change.on.instanceId}`;
  const close = (tookEffect: boolean, why: string): Decision => ({
    ...note({ note: 'close-pending', tookEffect }, undefined, `${what} gave no result, but ${why}.`),
    instanceId,
  });

  if (change.verb === 'remove-member') {
    // A member id is never used again, so a copy of this order that runs late finds nothing to do.
    const cluster = clusters.find(({ name }) => name === change.cluster);
    const gone = cluster && isCertain(cluster) && !cluster.members.some(({ id }) => id === change.member);
    if (gone) return close(true, 'the member is gone');
  } else if (nodes.some(({ id, state }) => id === change.on.instanceId && state === 'terminated')) {
    return close(false, 'its instance is terminated');
  }
  // The look must have begun after the order's end, or it may show the world from before its effect.
  // safety: an order without a result blocks the next until it can no longer run
  if (observation.startedAt <= pending.overAt) {
    const message = `Waiting for the result of ${what}, until ${new Date(pending.overAt).toISOString()} at the latest.`;
    return { action: { kind: 'follow-up' }, code: 'change-pending', message, instanceId };
  }
  return close(false, 'it can no longer run');
}
