import { setTimeout as sleep } from 'node:timers/promises';
import type { NodeEntry } from '../nodes';
import { within, type EtcdClients } from '../nodes/etcd-clients';
import { retry } from '../nodes/wait';
import { History, type News } from './history';
import type { ClusterRecord, HookEnding, LeaderChange } from './record';
import { Tail } from './tail';

const PROBE_MS = 2000;
/** A timer that is this late was held up on our side. */
const STALL_MS = 250;

interface Sample {
  at: number;
  /** The time since the sample before. */
  span: number;
  answeredAt: number;
  answering: string[];
}

/** Watches one etcd cluster: its members' logs, and who answers. */
export class ClusterWatch {
  readonly history: History;
  /** By the log's path. */
  private readonly tails = new Map<string, { instanceId: string; tail: Tail }>();
  private readonly samples: Sample[] = [];
  private readonly hookEndings: HookEnding[] = [];
  private readonly startedAt: number;
  private sampledAt: number;
  private quorate = true;

  constructor(
    readonly name: string,
    private readonly nodes: () => NodeEntry[],
    private readonly clients: EtcdClients,
    private readonly note: (message: string) => void,
  ) {
    let live = false;
    this.history = new History((news) => live && this.note(this.describe(news)));
    this.readLogs();
    live = true;
    this.startedAt = this.sampledAt = Date.now();
  }

  /** The running nodes that vote, as a client that follows the member list would know them. */
  voters(at = Date.now()): { instanceId: string; url: string }[] {
    return this.nodes().flatMap(({ instanceId, etcd }) => {
      const url = etcd[this.name]?.clientUrl;
      return url && this.history.votesAt(instanceId, at) ? [{ instanceId, url }] : [];
    });
  }

  readLogs(): void {
    for (const { instanceId, etcd } of this.nodes()) {
      const { logFile } = etcd[this.name] ?? {};
      if (logFile && !this.tails.has(logFile))
        this.tails.set(logFile, { instanceId, tail: new Tail(logFile) });
    }
    for (const { instanceId, tail } of this.tails.values()) {
      for (const line of tail.lines()) this.history.read(instanceId, line);
    }
  }

  async sample(): Promise<void> {
    const at = Date.now();
    const span = at - this.sampledAt;
    this.sampledAt = at;
    const lateness = (due: number) => Date.now() - at - due;
    const halfway = sleep(PROBE_MS / 2, undefined, { ref: false }).then(() => lateness(PROBE_MS / 2));
    let answers = await this.answering();
    // Probes that ran out while this thread stood still say nothing about etcd.
    const overdue = lateness(PROBE_MS);
    if (overdue >= 0 && Math.max(overdue, await halfway) > STALL_MS) answers = await this.answering();
    const answering = answers.map(({ member }) => member);
    const sample = { at, span, answeredAt: Date.now(), answering };
    this.samples.push(sample);

    this.readLogs();
    const quorate = this.hasQuorum(sample);
    if (quorate !== this.quorate) this.note(quorate ? 'quorum is back' : 'QUORUM IS LOST');
    this.quorate = quorate;
  }

  /**
   * Call it in the same tick as the hook ends. Membership and leadership come from the logs as they stand, so
   * nothing that happens later can make up for them. Only the health of those voters is asked afterwards.
   */
  async judgeHook(instanceId: string, wanted: number, letGo: ReadonlySet<string>): Promise<void> {
    const at = Date.now();
    this.readLogs();
    const member = this.history.memberOf(instanceId) ?? '';
    const stillMember = this.history.membersAt(at).includes(member);
    const stillLeader = this.history.leaderAt(at)?.instanceId === instanceId;
    const others = this.voters(at).filter((voter) => !letGo.has(voter.instanceId));
    // A read that meets a transfer fails at once, and says nothing about the member.
    const reads = await Promise.allSettled(
      others.map(({ url }) => retry('a read', { seconds: 0.5 }, () => this.clients.read(url, PROBE_MS))),
    );
    const healthyVoters = reads.filter(({ status }) => status === 'fulfilled').length;
    this.hookEndings.push({ at, instanceId, stillMember, stillLeader, healthyVoters, wanted });
  }

  async record(leavingSince: ReadonlyMap<string, number>): Promise<ClusterRecord> {
    const { history } = this;
    const answering = await this.answering();
    this.readLogs();
    const now = Date.now();
    const instances = new Set([...this.tails.values()].map(({ instanceId }) => instanceId));
    const removals = [...instances].flatMap((instanceId) => {
      const member = history.memberOf(instanceId);
      const at = member && history.when(member, 'removed');
      return member && at ? [{ at, member, instanceId }] : [];
    });
    const outage = this.samples.filter((sample) => !this.hasQuorum(sample));
    return {
      name: this.name,
      membersBefore: history.membersAt(this.startedAt),
      members: history.membersAt(now).map((id) => ({
        id,
        voter: history.votersAt(now).includes(id),
        instanceId: answering.find(({ member }) => member === id)?.instanceId,
      })),
      hookEndings: this.hookEndings.toSorted((a, b) => a.at - b.at),
      leaderChanges: this.leaderChanges(leavingSince),
      removals: removals.sort((a, b) => a.at - b.at),
      secondsWithoutQuorum: outage.reduce((sum, { span }) => sum + span, 0) / 1000,
      endsWithQuorum: this.quorate,
    };
  }

  close(): void {
    for (const { tail } of this.tails.values()) tail.close();
    this.tails.clear();
  }

  private leaderChanges(leavingSince: ReadonlyMap<string, number>): LeaderChange[] {
    const reigns = this.history.reigns();
    return reigns.flatMap(({ at, instanceId: to, how }, i) => {
      const from = reigns[i - 1]?.instanceId;
      if (!from || at < this.startedAt) return [];
      return [{ at, from, to, how, fromLeaver: (leavingSince.get(from) ?? Infinity) <= at }];
    });
  }

  private async answering(): Promise<{ instanceId: string; member: string }[]> {
    const answers = await Promise.allSettled(
      this.nodes().map(async ({ instanceId, etcd }) => {
        const client = this.clients.at(etcd[this.name]!.clientUrl);
        const { header } = await client.maintenance.status(within(PROBE_MS));
        return { instanceId, member: BigInt(header.member_id).toString(16) };
      }),
    );
    return answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []));
  }

  /** The voters may change while a sample is being taken. A majority of either set will do. */
  private hasQuorum({ at, answeredAt, answering }: Sample): boolean {
    return [at, answeredAt].some((moment) => {
      const voters = this.history.votersAt(moment);
      return voters.length === 0 || 2 * voters.filter((id) => answering.includes(id)).length > voters.length;
    });
  }

  private describe(news: News): string {
    if ('reign' in news) {
      const { instanceId, how } = news.reign;
      return `${instanceId} leads, ${how === 'transfer' ? 'by transfer' : 'after an ELECTION BY TIMEOUT'}`;
    }
    const { member, milestone } = news;
    const who = this.history.instanceOf(member);
    const what = { added: 'is added', voting: 'votes', removed: 'is removed' }[milestone];
    return `member ${member}${who ? ` (${who})` : ''} ${what}`;
  }
}
