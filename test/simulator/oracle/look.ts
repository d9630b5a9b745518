import type { Config } from '../../../lambdas/config';
import type { NodeReport } from '../../../lambdas/core/observation';

/** What a run had to go by when it decided. */
export interface Look {
  /** When it began. */
  since: number;
  runBeganAt: number;
  /** A run keeps the config that it began with, so a stack update takes minutes to reach them all. */
  config: Config;
  /** The nodes' latest answers. */
  reports: NodeReport[];
}

/** Whether the node answered, or any other node reached its member. */
export const wasHeard = ({ reports }: Look, instanceId: string, memberId: string): boolean =>
  reports.some(
    (report) =>
      report.answered &&
      (report.instanceId === instanceId ||
        Object.values(report.clusters)
          .flatMap(({ peers }) => Object.values(peers))
          .some((probe) => probe.reached && probe.status.memberId === memberId)),
  );
