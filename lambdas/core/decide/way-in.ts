import {
  isReliable,
  isServing,
  isStaying,
  newestFirst,
  peersOf,
  type EtcdMember,
  type Node,
  type Situation,
} from '../situation';
import { lasted, SECOND } from '../time';
import { wait, type Decision } from './decision';

/** Before an API server stops, its clients must have somewhere else to go. */

/** Stopping an API server that serves nobody harms nobody, and must not hold up the repair of etcd. */
const mayBeServing = (node: Node): boolean => node.answer?.api !== 'not-ready';

export function apiObjection(situation: Situation, member: EtcdMember): Decision | undefined {
  const node = member.node!;
  if (situation.config.apiServer.kind === 'none' || node.answer?.api === 'none' || !mayBeServing(node))
    return undefined;
  const others = peersOf(situation, member)
    .filter(isReliable)
    .flatMap((peer) => peer.node ?? []);

  const unready = others.find((other) => isStaying(other) && other.answer && !isServing(other));
  // safety: the staying API servers are ready
  if (unready) return wait('api-not-ready', node, `The API server on ${unready.id} is not ready.`);
  const serving = others.some(isServing);
  // safety: the last API server known to be ready is not stopped
  if (others.length > 0 && !serving)
    return wait('api-not-ready', node, 'No other API server is known to be ready.');
  return undefined;
}

/** Only where the replacement joins first: otherwise it cannot serve until this node is out of the way. */
export function endpointObjection(situation: Situation, node: Node): Decision | undefined {
  const { config, clusters, now } = situation;
  if (config.apiEndpoint === undefined || !mayBeServing(node)) return undefined;
  const given = clusters[0]!.members.filter(
    (member) => member.record.inEndpointSince !== undefined && (!member.node || isStaying(member.node)),
  );
  if (given.length === 0)
    return wait('endpoint-stale', node, `${config.apiEndpoint} gives no node that stays.`);
  const ttl = config.apiEndpointTtlSeconds;
  // safety: the record's TTL has passed
  if (!given.some(({ record }) => lasted(record.inEndpointSince, ttl * SECOND, now))) {
    return wait(
      'endpoint-stale',
      node,
      `Clients may keep the old answer for ${config.apiEndpoint} for up to ${ttl} s.`,
    );
  }
  return undefined;
}

export const isBalanced = ({ group }: Node): boolean =>
  group !== undefined && group.targetGroupArns.length + group.loadBalancerNames.length > 0;

export function balancerObjection({ nodes, observation }: Situation, node: Node): Decision | undefined {
  if (!isBalanced(node) || !mayBeServing(node)) return undefined;
  const [replacement] = nodes
    .filter(
      (other) =>
        isStaying(other) && other.phase !== 'aside' && isBalanced(other) && other.members.some(isReliable),
    )
    .sort(newestFirst);
  if (!replacement || observation.balanced?.includes(replacement.id)) return undefined;
  return wait(
    'balancer-unhealthy',
    node,
    `${replacement.id} is not yet known to be healthy behind its load balancer.`,
  );
}
