import type { Round } from './round';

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
