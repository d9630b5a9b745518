import { createHash } from 'node:crypto';
import type { Fault } from '../../lab/aws';
import type { Scenario } from '../scenarios/scenario';

/** The seed fixes which faults are drawn. Real processes decide how they fall in time. */
export class Dice {
  private thrown = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    return createHash('sha256').update(`${this.seed}/${this.thrown++}`).digest().readUInt32BE() % limit;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }
}

export interface Round {
  scenario: Scenario;
  dice: Dice;
  victim: string;
  /** The other two voters. */
  others: string[];
}

interface Departure {
  /** The victim's member is dead from the start, so one more dead member would cost the quorum. */
  fatal?: boolean;
  /** Returns the instances that go. */
  begin(round: Round): string[];
}

export const DEPARTURES: Record<string, Departure> = {
  terminated: {
    begin: ({ scenario, victim }) => (scenario.model.terminateInGroup(victim), [victim]),
  },
  'marked unhealthy': {
    begin: ({ scenario, victim }) => (scenario.model.setHealth(victim, false), [victim]),
  },
  'rebalanced to another zone': {
    begin: ({ scenario, victim }) => (scenario.model.replace(victim, 'zone-rebalance'), [victim]),
  },
  'terminated with a second node': {
    begin: ({ scenario, victim, others }) =>
      [victim, others[0]!].map((id) => scenario.model.terminateInGroup(id).instanceId),
  },
  'terminated after its etcd died': {
    fatal: true,
    begin({ scenario, victim }) {
      scenario.lab.nodes.signalEtcd(victim, 'SIGKILL');
      return [scenario.model.terminateInGroup(victim).instanceId];
    },
  },
  'terminated through EC2': {
    fatal: true,
    begin: ({ scenario, victim }) => (scenario.model.terminateMachine(victim), [victim]),
  },
};

interface Mishap {
  takesAMemberDown?: boolean;
  /** Returns what ends it. */
  begin(round: Round): () => void;
}

const sometimes = (faults: Fault[], oneIn: number): Mishap => ({
  begin: ({ scenario, dice }) =>
    scenario.lab.aws.intercept(({ caller }) =>
      caller === 'reconcile' && dice.below(oneIn) === 0 ? dice.pick(faults) : undefined,
    ),
});

export const MISHAPS: Record<string, Mishap> = {
  'the Lambda dies': sometimes(['kill-before', 'kill-after'], 40),
  'AWS throttles and fails': sometimes(['throttle', 'fail'], 4),
  'replies are lost': sometimes(['lose-reply'], 8),
  'DynamoDB is down': {
    begin: ({ scenario }) => scenario.lab.aws.inject({ service: 'dynamodb' }, 'fail'),
  },
  'events are lost, late or doubled': {
    begin: ({ scenario, dice }) => scenario.lab.aws.events.interfere(() => dice.pick([[], [4000], [0, 0]])),
  },
  'commands run late or twice': {
    begin: ({ scenario, dice }) =>
      scenario.lab.aws.ssm.interfere(() =>
        dice.pick([{}, { lateMilliseconds: 2500 }, { againMilliseconds: 3000 }]),
      ),
  },
  'output is cut short': {
    begin: ({ scenario, dice }) =>
      scenario.lab.aws.ssm.interfere(() =>
        dice.below(3) === 0 ? { output: (text: string) => text.slice(0, text.length / 2) } : {},
      ),
  },
  'an SSM agent is dead': {
    begin({ scenario, dice, victim, others }) {
      const { ssm } = scenario.lab.aws;
      const instanceId = dice.pick([victim, ...others]);
      ssm.setAgent(instanceId, 'dead');
      return () => ssm.agents.has(instanceId) && ssm.setAgent(instanceId, 'online');
    },
  },
  'a staying member freezes': {
    takesAMemberDown: true,
    begin({ scenario, others }) {
      scenario.lab.nodes.signalEtcd(others[1]!, 'SIGSTOP');
      return () => scenario.lab.nodes.signalEtcd(others[1]!, 'SIGCONT');
    },
  },
  'the replacement boots slowly': {
    begin({ scenario }) {
      scenario.lab.nodes.planLaunches({ bootSeconds: 10 });
      return () => undefined;
    },
  },
};
