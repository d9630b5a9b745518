import { launchHookName, type Config } from '../config';
import { phaseOf } from './lifecycle';
import type { Group, Hook } from './observation';

/** The hooks of ours that may be holding an instance, going by lifecycle states alone. */
export function possibleHooks(groups: Group[], config: Config): Hook[] {
  return groups.flatMap((group) =>
    group.instances.flatMap(({ id, lifecycleState }) => {
      const phase = phaseOf(lifecycleState);
      const names = phase === 'waiting' ? [config.hookName] : [];
      // Filling the warm pool runs the launch hook, in the state in which a return to it runs the other.
      const launching = phase === 'gated' || lifecycleState === 'Warmed:Pending:Wait';
      if (launching && config.launchGate) names.push(launchHookName(config));
      return names.map((name) => ({ group: group.name, name, instanceId: id }));
    }),
  );
}

export const hookKey = (hook: Pick<Hook, 'name' | 'instanceId'>): string => `${hook.instanceId} ${hook.name}`;
