import { retiresToo, type Change } from '../command';
import { quorumAfterRemoval } from '../quorum';
import {
  describeMember,
  hasVote,
  isHealthy,
  isReliable,
  leads,
  peersOf,
  type EtcdMember,
  type Route,
  type Situation,
} from '../situation';
import { lowestVersion, minorOf, minorRank } from '../versions';
import { addressOf, attempt, complete, wait, type Decision, type Proposals } from './decision';
import { membershipDoubt } from './letting-go';

/** The one way in which a member is removed, whoever asks. */
export function removeMember(situation: Situation, member: EtcdMember, why: string): Decision {
  const who = describeMember(member);
  const peers = peersOf(situation, member);
  const objection = quorumObjection(situation, member);
  // safety: no removal costs quorum, or takes the last member
  if (objection) return objection;
  // etcd removes a leader without handing over, and the cluster stalls for an election.
  // safety: a leader is never removed
  if (leads(situation, member))
    return wait('cluster-changing', member.node, `${who} is still named as leader.`);

  const healthy = peers
    .filter(isHealthy)
    .sort((a, b) => Number(a.node?.leaving ?? false) - Number(b.node?.leaving ?? false));
  const removal = ({ on, through }: Route) =>
    ({
      verb: 'remove-member',
      on: addressOf(on),
      through,
      cluster: member.cluster,
      member: member.id,
    }) as const;
  const own = routeFromLeaver(situation, member, healthy);
  const ways: Change[] = [
    ...(own ? [{ ...removal(own), thenRetire: true }] : []),
    ...healthy.flatMap(({ routes }) => routes.slice(0, 1)).map(removal),
  ];
  return attempt(situation, member.node, ways, (change) => {
    const stop = retiresToo(change) ? ', and stopping its service' : '';
    return `Removing ${who}${stop}: ${why}.${lastOfItsMinor(member, peers)}`;
  });
}

/**
 * A k3s server cannot stop before its member goes. Afterwards it takes requests without etcd, and soon restarts
 * and joins again. So it sends its own removal through a peer, and stops in the same command.
 */
function routeFromLeaver(situation: Situation, { node }: EtcdMember, peers: EtcdMember[]): Route | undefined {
  const { apiServer, transport } = situation.config;
  if (apiServer.kind !== 'with-etcd' || transport !== 'ssm' || !node?.answer) return undefined;
  // An order to a node that goes off at any moment would block all others until it expires.
  // safety: a removal stops only a leaver that we hold
  if (!node.held || node.doomed) return undefined;
  // safety: a removal stops no node that may have another member
  if (node.members.length > 1 || membershipDoubt(situation, node)) return undefined;
  return peers.flatMap(({ routes }) => routes).find(({ on, through }) => on === node && through);
}

export function quorumObjection(situation: Situation, member: EtcdMember): Decision | undefined {
  if (member.learner) return undefined;
  const who = describeMember(member);
  const peers = peersOf(situation, member);
  if (peers.length === 0) return wait('last-member', member.node, `${who} is the only voter.`);
  // The quorum that has just served a read cannot have included a machine that is off.
  if (member.node?.off && member.health === 'down') return undefined;

  // Dropping a voter that does not vote only lowers the majority, so then even a doomed peer may count.
  const left = peers.filter(member.health === 'down' || !member.started ? isHealthy : isReliable).length;
  if (quorumAfterRemoval(peers.length + 1, left)) return undefined;
  return wait(
    'quorum-at-risk',
    member.node,
    `Without ${who}, only ${left} of ${peers.length} voters could be counted on.`,
  );
}

function lastOfItsMinor({ record, learner }: EtcdMember, peers: EtcdMember[]): string {
  const next = lowestVersion(peers.map((peer) => peer.record.version));
  if (learner || (minorRank(next) ?? 0) <= (minorRank(record.version) ?? Infinity)) return '';
  return (
    ` It is the last member on etcd ${minorOf(record.version)}: the cluster now moves to ${minorOf(next)},` +
    ' and that cannot be undone.'
  );
}

/** Members that cast no vote do not queue: each of them blocks every join until it is removed. */
export function* removeDeadMembers(situation: Situation): Proposals {
  for (const member of situation.clusters.flatMap(({ members }) => members)) {
    const { node } = member;
    if (!node) continue;
    const failedJoin = node.record.join?.state === 'failed';
    // safety: only the member of an instance that is leaving, gone, or failed our join is removed
    if (!node.leaving && !failedJoin) continue;

    const whose = node.leaving ? 'its instance is leaving' : 'its join failed';
    // A node that keeps adding itself would win the race against its own hook for ever.
    const again = node.record.removed && !node.record.voted && !node.members.some(hasVote);
    if (again && node.held && !node.gone) {
      const message = `Letting ${node.id} go: it keeps adding a member that casts no vote, which is removed once it is gone.`;
      yield complete(node, situation.config.hookName, 'not-a-member', message);
    } else if (node.gone) yield removeMember(situation, member, 'EC2 says that its instance is terminated');
    else if (!hasVote(member)) yield removeMember(situation, member, `${whose} before it voted`);
    else if (member.health === 'down')
      yield removeMember(situation, member, `${whose} and it ${member.detail}`);
  }
}
