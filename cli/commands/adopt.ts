import type { HexId } from '../../lambdas/core/observation';
import type { ClusterSummary, StatusReport } from '../../lambdas/report/schemas';
import { EXIT, WrongUse, type ExitCode } from '../errors';
import { findClusters, findInstance } from '../report';
import { confirm, submit, type Context } from '../requests';

interface Choice {
  clusterId?: HexId;
  cluster?: string;
  instance?: string;
  forget?: boolean;
}

interface Adoption {
  cluster: ClusterSummary;
  /** Absent when the pin is to be dropped. */
  clusterId?: HexId;
  /** The instances that do not answer with the new id, and so may hold the real data. */
  dissenters: string[];
}

export async function adopt(
  context: Context,
  id: HexId | undefined,
  options: Omit<Choice, 'clusterId'> & { yes?: boolean; timeout: number },
): Promise<ExitCode> {
  const { deployment, terminal } = context;
  const chosen = adoptions(await deployment.status(), { ...options, clusterId: id });
  if (chosen.length === 0) {
    const none = options.instance
      ? `${options.instance} answers for no other`
      : 'No node answers for another';
    terminal.print(`${none} cluster, so there is nothing to adopt.`);
    return EXIT.fine;
  }
  for (const { cluster, clusterId, dissenters } of chosen) {
    terminal.print(
      `${cluster.name}: the pinned cluster (${cluster.pinnedId ?? 'none'}) gives way to ` +
        `${clusterId ? `the one that now answers as ${clusterId}` : 'whichever is seen next'}.`,
    );
    if (dissenters.length > 0) {
      terminal.print(
        `  These may no longer count as members, and could be let go with their data: ${dissenters.join(', ')}`,
      );
    }
  }
  if (chosen.some(({ clusterId, dissenters }) => !clusterId || dissenters.length > 0)) {
    await confirm(terminal, 'Go on?', options.yes);
  }
  for (const { cluster, clusterId } of chosen) {
    await submit(context, { kind: 'adopt', cluster: cluster.name, clusterId }, options.timeout);
  }
  return EXIT.fine;
}

export function adoptions(status: StatusReport, choice: Choice): Adoption[] {
  if (choice.forget && (choice.clusterId ?? choice.instance))
    throw new WrongUse('Give either a cluster to adopt or --forget, not both.');
  if (choice.instance) findInstance(status, choice.instance);
  const clusters = findClusters(status, choice.cluster);
  const instances = status.instances.map((instance) => instance.instanceId);
  if (choice.forget) return clusters.map((cluster) => ({ cluster, dissenters: instances }));

  const found = clusters.flatMap((cluster) => {
    const [clusterId, ...others] = new Set(
      cluster.foreignIds
        .filter(({ instanceId }) => instanceId === (choice.instance ?? instanceId))
        .map((answer) => answer.clusterId)
        .filter((id) => id === (choice.clusterId ?? id)),
    );
    if (clusterId === undefined) return [];
    if (others.length > 0) {
      const answers = cluster.foreignIds
        .map((answer) => `${answer.clusterId} on ${answer.instanceId}`)
        .join(', ');
      throw new WrongUse(
        `The nodes of ${cluster.name} answer with several ids (${answers}). Name the one to adopt.`,
      );
    }
    const agrees = (id: string) =>
      cluster.foreignIds.some((a) => a.instanceId === id && a.clusterId === clusterId);
    return [{ cluster, clusterId, dissenters: instances.filter((id) => !agrees(id)) }];
  });
  if (choice.clusterId && found.length === 0 && !clusters.some((c) => c.pinnedId === choice.clusterId)) {
    throw new WrongUse(
      `No node answers with the cluster id ${choice.clusterId}. "status" shows those that do.`,
    );
  }
  return found;
}
