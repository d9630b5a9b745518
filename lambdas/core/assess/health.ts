import type { Config } from '../../config';
import type { HexId } from '../observation';
import type { EtcdMember } from '../situation';
import { lasted, SECOND } from '../time';
import type { Contact, Sighting } from './sightings';

export interface Evidence {
  clusterId?: HexId;
  quorum: boolean;
  sightings: Sighting[];
  /** The member's own answers. */
  contacts: Contact[];
}

type Subject = Pick<EtcdMember, 'record' | 'hosts' | 'node' | 'learner' | 'started' | 'namedLeader'>;
type Verdict = Pick<EtcdMember, 'health' | 'detail'>;

const unknown = (detail: string): Verdict => ({ health: 'unknown', detail });

/** Judges a member, and keeps the clocks in its record that say for how long it has been so. */
export function judge(member: Subject, evidence: Evidence, config: Config, now: number): Verdict {
  const { record } = member;
  const { contacts, quorum } = evidence;
  const missed = contacts.length === 0 && !member.namedLeader && wasMissed(member, evidence);
  record.unreachableSince = missed ? (record.unreachableSince ?? now) : undefined;

  const leaderless =
    contacts.length > 0 && contacts.every(({ probe }) => !probe.read && !probe.status.leader);
  record.cutOffSince = leaderless && quorum && !member.namedLeader ? (record.cutOffSince ?? now) : undefined;

  const verdict =
    contacts.length > 0 ? judgeAnswers(member, evidence, config, now) : judgeSilence(member, config, now);
  record.healthySince = verdict.health === 'healthy' ? (record.healthySince ?? now) : undefined;
  return verdict;
}

function judgeAnswers(member: Subject, { quorum, contacts }: Evidence, config: Config, now: number): Verdict {
  // safety: a learner is not a healthy voter
  if (member.learner) return unknown('is a learner');
  // By its own word it casts no vote, and like a dead member it makes etcd refuse every join.
  if (lasted(member.record.cutOffSince, config.downSeconds * SECOND, now)) {
    return { health: 'down', detail: `has been cut off from the quorum for over ${config.downSeconds} s` };
  }
  // A linearizable read is served only once the member has applied all that the leader had committed.
  // safety: answering is not enough: it must serve a linearizable read
  if (!contacts.some(({ probe }) => probe.read))
    return unknown('answers, but cannot serve a linearizable read');
  if (!quorum || !member.started) return unknown('is not named in a member list backed by quorum');
  return { health: 'healthy', detail: '' };
}

function judgeSilence({ node, record, namedLeader, started }: Subject, config: Config, now: number): Verdict {
  // safety: a member that a survivor names as leader is never down
  if (namedLeader) return unknown('does not answer, but its peers name it as leader');
  if (node?.off) return { health: 'down', detail: `is on an instance that is ${node.state ?? 'terminated'}` };
  const never = started ? '' : 'has never started, and ';
  if (record.unreachableSince === undefined) {
    return unknown(`${never}cannot be seen${node?.silence ? ` (${node.silence})` : ''}`);
  }
  // safety: a member is down only after downSeconds
  if (!lasted(record.unreachableSince, config.downSeconds * SECOND, now)) {
    return unknown(`${never}is not answering`);
  }
  return { health: 'down', detail: `${never}has not answered for over ${config.downSeconds} s` };
}

/** Whether the member was looked for, and not found, by a path that works for another member. */
function wasMissed({ node, hosts }: Subject, { sightings, clusterId }: Evidence): boolean {
  // By address, since EC2 cannot describe an instance whose zone is down.
  const addresses = node && !node.off ? [node.record.address] : hosts;
  const aimed = sightings.filter(({ address }) => address !== undefined && addresses.includes(address));
  // safety: a TLS error or a missing file is not a member's absence
  if (aimed.some(({ probe, through }) => !through && !probe.reached && probe.why !== 'unreachable'))
    return false;

  return aimed.some((attempt) => {
    // Another member, or another cluster, has its port.
    if (attempt.probe.reached) return true;
    if (attempt.probe.why !== 'unreachable') return false;
    const samePath = sightings.filter((other) =>
      attempt.through ? other.on === attempt.on && other.through : !other.through,
    );
    // safety: a path that reaches no other member proves nothing
    if (!samePath.some(({ probe }) => probe.reached && probe.status.clusterId === clusterId)) return false;
    return true;
  });
}
