import type { Config } from '../../config';
import { REQUEST_SECONDS, type Control } from '../control';
import { copyOf, type Memory } from '../stored';
import type { Observation } from '../observation';
import type { Situation } from '../situation';
import { lasted, SECOND } from '../time';
import { assessCluster } from './cluster';
import { assessNodes } from './nodes';
import { keepUp } from './upkeep';

/** Reads an observation in the light of what was stored. Pure: the situation has a memory of its own. */
export function assess(
  observation: Observation,
  stored: { memory: Memory; control: Control },
  config: Config,
  now: number,
): Situation {
  const { control } = stored;
  const memory = copyOf(stored.memory);
  const live = control.requests.filter(({ at }) => !lasted(at, REQUEST_SECONDS * SECOND, now));
  memory.settled = memory.settled.filter((id) => live.some((request) => request.id === id));
  // A preparation lasts for as long as its request does, answered or not.
  const preparing = live.flatMap((request) =>
    request.kind === 'prepare' && config.identity === 'keep' ? [request.instanceId] : [],
  );

  const context = { observation, memory, config, now };
  const nodes = assessNodes(context, preparing);
  const situation: Situation = {
    ...context,
    paused: control.paused !== undefined,
    requests: live.filter(({ id }) => !memory.settled.includes(id)),
    wanted: observation.groups.reduce((sum, group) => sum + (group.deleting ? 0 : group.desired), 0),
    nodes,
    clusters: [],
  };
  if (observation.reports) {
    situation.clusters = config.clusters.flatMap((layout) => assessCluster(context, layout, nodes) ?? []);
    keepUp(situation);
  }
  return situation;
}
