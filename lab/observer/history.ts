/** One etcd cluster's past, from its members' own logs. They give exact times, and tell why a leader changed. */

export interface Reign {
  at: number;
  term: number;
  member: string;
  instanceId: string;
  /** `transfer`: the leader told it to stand. `timeout`: it stood because it heard from no leader. */
  how: 'transfer' | 'timeout';
}

export type Milestone = 'added' | 'voting' | 'removed';
export type News = { reign: Reign } | { milestone: Milestone; member: string; at: number };

interface Author {
  clusterId?: string;
  member?: string;
  /** When it was first ready for clients. */
  servingAt?: number;
  toldToStandInTerm?: number;
}

type Line = Partial<Record<string, string>>;

export class History {
  /** The first cluster seen. Logs of any other are ignored. */
  clusterId: string | undefined;
  private readonly authors = new Map<string, Author>();
  private readonly milestones = new Map<string, Partial<Record<Milestone, number>>>();
  private readonly terms = new Map<number, Reign>();

  constructor(private readonly onNews: (news: News) => void = () => undefined) {}

  /** Takes the next line of an instance's log. */
  read(instanceId: string, text: string): void {
    const line = parse(text);
    if (!line?.msg || !line.ts) return;
    const { msg } = line;
    const at = Date.parse(line.ts);
    const author = this.authors.get(instanceId) ?? {};
    this.authors.set(instanceId, author);

    if (/^(re)?starting local member/.test(msg)) {
      author.clusterId = line['cluster-id'];
      author.member = line['local-member-id'];
      this.clusterId ??= author.clusterId;
    }
    if (!this.belongs(instanceId)) return;

    if (msg === 'published local member to cluster through raft') author.servingAt ??= at;
    if (msg === 'added member') this.reach(line['added-peer-id'], 'added', at);
    if (msg === 'removed member') this.reach(line['removed-remote-peer-id'], 'removed', at);
    for (const voter of /switched to configuration voters=\(([\d ]+)\)/.exec(msg)?.[1]?.split(' ') ?? []) {
      this.reach(BigInt(voter).toString(16), 'voting', at);
    }

    const told = /\[term (\d+)\] received MsgTimeoutNow/.exec(msg);
    if (told) author.toldToStandInTerm = Number(told[1]);
    const won = /^(\w+) became leader at term (\d+)/.exec(msg);
    if (won) {
      const term = Number(won[2]);
      const how = author.toldToStandInTerm === term - 1 ? 'transfer' : 'timeout';
      const reign: Reign = { at, term, member: won[1]!, instanceId, how };
      this.terms.set(term, reign);
      this.onNews({ reign });
    }
  }

  /** Oldest first. */
  reigns(): Reign[] {
    return [...this.terms.values()].sort((a, b) => a.term - b.term);
  }

  leaderAt(at: number): Reign | undefined {
    return this.reigns().findLast((reign) => reign.at <= at);
  }

  memberOf(instanceId: string): string | undefined {
    return this.belongs(instanceId) ? this.authors.get(instanceId)?.member : undefined;
  }

  /** The latest instance to have run that member. */
  instanceOf(member: string): string | undefined {
    return [...this.authors.keys()].findLast((instanceId) => this.memberOf(instanceId) === member);
  }

  when(member: string, milestone: Milestone): number | undefined {
    return this.milestones.get(member)?.[milestone];
  }

  /** Learners included. */
  membersAt(at: number): string[] {
    return this.since('added', at);
  }

  votersAt(at: number): string[] {
    return this.since('voting', at);
  }

  /** The instance's etcd was a voter by then, and had been ready for clients. It may have died since. */
  votesAt(instanceId: string, at: number): boolean {
    const { member = '', servingAt = Infinity } = this.authors.get(instanceId) ?? {};
    return this.belongs(instanceId) && servingAt <= at && this.votersAt(at).includes(member);
  }

  private belongs(instanceId: string): boolean {
    return this.clusterId !== undefined && this.authors.get(instanceId)?.clusterId === this.clusterId;
  }

  private since(milestone: Milestone, at: number): string[] {
    return [...this.milestones]
      .filter(([, times]) => (times[milestone] ?? Infinity) <= at && (times.removed ?? Infinity) > at)
      .map(([member]) => member);
  }

  /** Every member logs each change, and new ones replay the old changes. The earliest line counts. */
  private reach(member: string | undefined, milestone: Milestone, at: number): void {
    if (!member) return;
    const times = this.milestones.get(member) ?? {};
    const before = times[milestone];
    this.milestones.set(member, { ...times, [milestone]: Math.min(at, before ?? at) });
    if (before === undefined) this.onNews({ milestone, member, at });
  }
}

function parse(text: string): Line | undefined {
  try {
    // A container's runtime puts a time and the stream before each line.
    return JSON.parse(text.slice(text.indexOf('{'))) as Line;
  } catch {
    // etcd prints some warnings as plain text.
    return undefined;
  }
}
