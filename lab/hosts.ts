import type { Aws, AwsOptions } from './aws';
import { isWarm } from './aws/auto-scaling/lifecycle';
import type { Nodes } from './nodes';

/** Until its agent has registered, SSM refuses any command that names a new instance. */
const AGENT_START_MILLISECONDS = 300;

/** Ties EC2's instances to the lab's machines, and runs an SSM agent on each. */
export function hostsOf(nodes: Nodes, aws: () => Aws): NonNullable<AwsOptions['hosts']> {
  const shuttingDown = new Set<string>();
  return {
    powerOn(instance) {
      // A node's user data must not join from the warm pool.
      if (isWarm(instance)) return;
      const { ssm, timers } = aws();
      const host = nodes.powerOn({ instanceId: instance.id, group: instance.group });
      instance.address = host.address;
      const agent = ssm.attach(instance.id, host);
      agent.state = 'lost';
      timers.after(AGENT_START_MILLISECONDS, () => {
        if (agent.state === 'lost' && ssm.agents.get(instance.id) === agent) agent.state = 'online';
      });
    },

    powerOff({ id }, how) {
      shuttingDown.add(id);
      void Promise.all([aws().ssm.detach(id), nodes.powerOff(id, how)]).then(() => shuttingDown.delete(id));
    },

    isOff: ({ id }) => !shuttingDown.has(id),

    serves: (id) => nodes.list().some(({ instanceId }) => instanceId === id),
  };
}

/** As aws-node-termination-handler does with a queue that gets every hook's events. */
export function startRival({ autoScaling, timeline, timers }: Aws): void {
  for (const name of autoScaling.groups.keys()) {
    autoScaling.putHook(name, { name: 'rival', transition: 'terminate', defaultResult: 'CONTINUE' });
  }
  timeline.subscribe((event) => {
    if (event.type !== 'hook-opened' || event.transition !== 'terminate') return;
    const { group, hook: name, instanceId } = event;
    timers.after(0, () => autoScaling.complete({ group, name, instanceId }, 'CONTINUE', 'rival'));
  });
}
