import type { HexId } from '../observation';
import type { MemberState } from '../state';
import { lasted, LONGEST_GAP_WHILE_DOWN, MINUTE, SECOND } from '../time';
import { hasStopped } from './terms';
import type { Answered, EtcdMember, ProbeResult, View } from './types';

/** Longer than the audit's period, so that a quiet cluster stays settled. */
const LONGEST_GAP_WHILE_HEALTHY = 15 * MINUTE;

/** `answers` are the member's own. */
type Evidence = { clusterId?: HexId; quorum: boolean; probes: ProbeResult[]; answers: Answered[] };
type Subject = Pick<EtcdMember, 'record' | 'hosts' | 'instance' | 'learner' | 'started' | 'namedLeader'>;
type Spell = MemberState['spell'];
type Context = Pick<View, 'state' | 'config' | 'now'>;

export function judgeHealth(member: Subject, evidence: Evidence, context: Context) {
  const { config, now } = context;
  const { instance, namedLeader, learner, started } = member;
  const { answers, quorum, probes } = evidence;
  // etcd serves a linearizable read only once the member has applied all that the leader had committed.
  const reads = answers.some(({ probe }) => probe.read);
  const healthy = reads && quorum && started && !learner;
  const leaderless =
    answers.length > 0 && !reads && !namedLeader && answers.every(({ probe }) => !probe.status.leader);
  const unheard = answers.length === 0 && !namedLeader;
  const refused = probes.some(
    ({ on, through, probe }) => on === instance && !through && !probe.reached && probe.why === 'unreachable',
  );

  const found = healthy
    ? 'healthy'
    : leaderless && quorum
      ? 'cut-off'
      : unheard && wasMissed(member, evidence)
        ? 'unreachable'
        : undefined;
  const spell = found && continued(found, member, context);
  const { health, detail } = verdict(member, answers.length > 0, reads, spell, context);
  return {
    spell,
    health,
    detail,
    settled: healthy && lasted(spell?.since, config.settleSeconds * SECOND, now),
    silent: unheard && (refused || hasStopped(instance)),
  };
}

/** "For so many seconds" holds only on one instance, and only while we kept observing. */
function continued(
  of: NonNullable<Spell>['of'],
  { record, instance }: Subject,
  { state, now }: Context,
): Spell {
  const moved = instance && record.instanceId !== undefined && record.instanceId !== instance.id;
  const gap = of === 'healthy' ? LONGEST_GAP_WHILE_HEALTHY : LONGEST_GAP_WHILE_DOWN;
  return record.spell?.of === of && !moved && !lasted(state.lookedAt, gap, now)
    ? record.spell
    : { of, since: now };
}

function verdict(
  { instance, namedLeader, learner, started }: Subject,
  answers: boolean,
  reads: boolean,
  spell: Spell,
  { config: { downSeconds }, now }: Context,
): Pick<EtcdMember, 'health' | 'detail'> {
  const unknown = (detail: string) => ({ health: 'unknown', detail }) as const;
  const down = (detail: string) => ({ health: 'down', detail }) as const;
  if (spell?.of === 'healthy') return { health: 'healthy', detail: '' };
  const long = lasted(spell?.since, downSeconds * SECOND, now);
  if (answers) {
    if (learner) return unknown('is a learner');
    if (long) return down(`has been cut off from the quorum for over ${downSeconds} s`);
    return unknown(
      reads
        ? 'is not named in a member list backed by quorum'
        : 'answers, but cannot serve a linearizable read',
    );
  }
  if (namedLeader) return unknown('does not answer, but its peers name it as leader');
  if (instance?.off) return down(`is on an instance that is ${instance.machine ?? 'terminated'}`);
  const never = started ? '' : 'has never started, and ';
  if (!spell) return unknown(`${never}cannot be seen${instance?.silence ? ` (${instance.silence})` : ''}`);
  return long
    ? down(`${never}has not answered for over ${downSeconds} s`)
    : unknown(`${never}is not answering`);
}

/** Whether the member was looked for, and not found, by a path that works for another member. */
function wasMissed({ instance, hosts }: Subject, { probes, clusterId }: Evidence): boolean {
  // By address, since EC2 cannot describe an instance whose zone is down.
  const addresses = instance && !instance.off ? [instance.record.address] : hosts;
  const aimed = probes.filter(({ address }) => address !== undefined && addresses.includes(address));
  // A TLS error or a missing file on its own node is not a member's absence.
  if (aimed.some(({ probe, through }) => !through && !probe.reached && probe.why !== 'unreachable'))
    return false;

  return aimed.some(({ probe, on, through }) => {
    // Another member, or another cluster, has its port.
    if (probe.reached) return true;
    const samePath = probes.filter((other) => (through ? other.on === on && other.through : !other.through));
    return (
      probe.why === 'unreachable' &&
      samePath.some((other) => other.probe.reached && other.probe.status.clusterId === clusterId)
    );
  });
}
