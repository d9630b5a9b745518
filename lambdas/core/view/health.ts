import { CAUSES } from '../causes';
import type { HexId } from '../observation';
import type { MemberState } from '../state';
import { lasted, LONGEST_GAP_WHILE_DOWN, MINUTE, SECOND } from '../time';
import { showsNoEtcd } from './probes';
import type { Answered, EtcdMember, Impairment, ProbeResult, View } from './types';

/** Longer than the audit's period, so that a quiet cluster stays settled. */
const LONGEST_GAP_WHILE_HEALTHY = 15 * MINUTE;
/** A member that has fallen out of health this often, with no steady spell between, is flapping. */
const MOST_LAPSES = 3;
/** To answer this slowly, and four times as slowly as the quickest member, costs only the leadership. */
const SLOW_MILLISECONDS = 250;

export interface Evidence {
  clusterId?: HexId;
  quorum: boolean;
  /** A majority of the voters has just served a read, so that no election excuses one that did not. */
  steady: boolean;
  /** The least time that any member took to answer. */
  quickest: number;
  probes: ProbeResult[];
  /** The member's own. */
  answers: Answered[];
  /** A CORRUPT alarm names it. */
  blamed: boolean;
}
type Subject = Pick<
  EtcdMember,
  'cluster' | 'record' | 'hosts' | 'instance' | 'learner' | 'started' | 'namedLeader'
>;
type Context = Pick<View, 'state' | 'config' | 'now'>;
type Verdict = Pick<EtcdMember, 'health' | 'detail' | 'impairment' | 'fix'>;

/** `history` is what the member's record is to keep of this observation. */
export function judgeHealth(member: Subject, evidence: Evidence, context: Context) {
  const { instance, namedLeader, learner, started } = member;
  const { answers, quorum } = evidence;
  // etcd serves a linearizable read only once the member has applied all that the leader had committed.
  const reads = answers.some(({ probe }) => probe.read);
  const serves = reads && quorum && started && !learner;
  const leaderless =
    answers.length > 0 && !reads && !namedLeader && answers.every(({ probe }) => !probe.status.leader);
  const unheard = answers.length === 0 && !namedLeader;
  const own = failureOn(member);

  const found = serves
    ? 'healthy'
    : leaderless && quorum
      ? 'cut-off'
      : unheard && wasMissed(member, evidence, context)
        ? 'unreachable'
        : undefined;
  const history = historyOf(member, found, evidence, context);
  const verdict = verdictOn(member, history, evidence, context);
  return {
    history,
    verdict,
    serves,
    settled:
      verdict.health === 'healthy' &&
      lasted(history.spell?.since, context.config.settleSeconds * SECOND, context.now),
    silent: unheard && (showsNoEtcd(context.config, own) || instance?.stopped === true),
  };
}

/** What its own node met, in place of an answer. */
export function failureOn({ instance, cluster }: Pick<Subject, 'instance' | 'cluster'>) {
  const own = instance?.answer?.clusters[cluster]?.local;
  return own?.reached ? undefined : own;
}

type History = Pick<MemberState, 'spell' | 'ailingSince' | 'lapses' | 'slowAt'>;

function historyOf(
  { record, instance, started, learner }: Subject,
  of: NonNullable<History['spell']>['of'] | undefined,
  { answers, steady, quickest }: Evidence,
  { state, config, now }: Context,
): History {
  // "For so many seconds" holds only on one instance, and only while we kept observing.
  const moved = instance && record.instanceId !== undefined && record.instanceId !== instance.id;
  const gap = of === 'healthy' ? LONGEST_GAP_WHILE_HEALTHY : LONGEST_GAP_WHILE_DOWN;
  const before: History = moved ? {} : record;
  const unbroken = !lasted(state.lookedAt, gap, now);
  const spell = of && (unbroken && before.spell?.of === of ? before.spell : { of, since: now });

  const ailing =
    steady && started && !learner && of !== 'healthy' && (answers.length > 0 || of !== undefined);
  const wasHealthy = before.spell?.of === 'healthy';
  // With its port closed to its peers, a sound member would seem to fall whenever SSM or our script fails us.
  const unseen = answers.length === 0 && instance?.cause !== undefined && instance.cause !== 'agent';
  const calm = 2 * config.downSeconds * SECOND;
  const recovered = of === 'healthy' && lasted(spell?.since, calm, now);
  const took = answers[0]?.probe.milliseconds ?? 0;
  const slow = wasHealthy && (ailing || took >= Math.max(SLOW_MILLISECONDS, 4 * quickest));
  return {
    spell,
    ailingSince: ailing ? ((unbroken ? before.ailingSince : undefined) ?? now) : undefined,
    lapses: recovered
      ? undefined
      : ailing && wasHealthy && !unseen
        ? (before.lapses ?? 0) + 1
        : before.lapses,
    slowAt: slow ? now : lasted(before.slowAt, calm, now) ? undefined : before.slowAt,
  };
}

function verdictOn(member: Subject, history: History, evidence: Evidence, { config, now }: Context): Verdict {
  const { instance, namedLeader, learner, started, record } = member;
  const { spell, ailingSince, lapses = 0 } = history;
  const [answer] = evidence.answers;
  const own = failureOn(member);
  const cause = own?.cause ?? instance?.cause;
  const error = answer ? answer.probe.readError : (own?.detail ?? instance?.silence);
  const told = (health: Verdict['health'], detail: string, impairment?: Impairment): Verdict => ({
    health,
    impairment,
    detail: error ? `${detail} (${error})` : detail,
    fix: cause && !answer ? CAUSES[cause] : undefined,
  });
  const span = config.downSeconds * SECOND;
  const long = `for over ${config.downSeconds} s`;
  const never = started ? '' : 'has never started, and ';

  if (!answer && !namedLeader && instance?.off)
    return { health: 'down', detail: `is on an instance that is ${instance.machine ?? 'terminated'}` };
  if (answer && learner) return { health: 'unknown', detail: 'is a learner' };
  if (spell && spell.of !== 'healthy' && lasted(spell.since, span, now))
    return told(
      'down',
      answer ? `has been cut off from the quorum ${long}` : `${never}has not answered ${long}`,
    );

  if (record.data?.is === 'diverged')
    return told('impaired', "has data that differs from the majority's", 'diverged');
  if (record.data?.is === 'disputed')
    return told(
      'unknown',
      "has data that differs from another member's, and no majority says which is right",
    );
  if (evidence.blamed) return told('impaired', 'is named by a CORRUPT alarm', 'corrupt');
  const failing = lasted(ailingSince, span, now);
  if (failing && answer) return told('impaired', `has answered, but served no read in time, ${long}`, 'slow');
  if (failing || (lapses >= MOST_LAPSES && (spell || ailingSince !== undefined))) {
    return own?.cause === 'refused'
      ? told('impaired', 'keeps stopping and starting', 'crash-looping')
      : told('impaired', 'keeps falling out of health', 'flapping');
  }

  if (spell?.of === 'healthy') return { health: 'healthy', detail: '' };
  if (answer?.probe.read) return told('unknown', 'is not named in a member list backed by quorum');
  if (answer)
    return told(
      'unknown',
      `answers, but ${answer.probe.status.leader ? 'cannot serve a linearizable read' : 'knows of no leader'}`,
    );
  if (namedLeader) return told('unknown', 'does not answer, but its peers name it as leader');
  return told('unknown', `${never}${spell ? 'is not answering' : 'cannot be seen'}`);
}

/** Whether the member was looked for, and not found, by a path that works for another member. */
function wasMissed(
  { instance, hosts }: Subject,
  { probes, clusterId }: Evidence,
  { config }: Context,
): boolean {
  // By address, since EC2 cannot describe an instance whose zone is down.
  const addresses = instance && !instance.off ? [instance.record.address] : hosts;
  const aimed = probes.filter(({ address }) => address !== undefined && addresses.includes(address));
  // A TLS error or a missing file on its own node is not a member's absence.
  if (aimed.some(({ probe, through }) => !through && !probe.reached && probe.why !== 'unreachable'))
    return false;

  return aimed.some(({ probe, on, through }) => {
    // Another member, or another cluster, has its port.
    if (probe.reached) return true;
    // With `direct`, every probe is our own.
    const samePath = probes.filter(
      (other) =>
        config.transport === 'direct' || (through ? other.on === on && other.through : !other.through),
    );
    return (
      probe.why === 'unreachable' &&
      samePath.some((other) => other.probe.reached && other.probe.status.clusterId === clusterId)
    );
  });
}
