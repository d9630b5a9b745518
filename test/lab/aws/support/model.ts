import { AutoScaling } from '../../../../lab/aws/auto-scaling';

/** A group `cp` of three instances in service, with the termination hook `hold`, on a virtual clock. */
export function modelWith({ switches = {}, hook = {}, ...settings } = {}) {
  let now = 0;
  const happenings = [];
  const events = [];
  const power = [];
  const model = new AutoScaling({
    now: () => now,
    switches,
    happened: (happening) => happenings.push(happening),
    event: (event) => events.push(event),
    powerOn: ({ id }, how) => power.push(`on ${id} ${how}`),
    powerOff: ({ id }, how) => power.push(`off ${id} ${how}`),
  });
  const group = model.createGroup({ name: 'cp', desired: 3, ...settings });

  /** One tick a second. */
  const run = (seconds = 10) => {
    for (let second = 0; second < seconds; second++) {
      now += 1000;
      model.tick();
    }
  };
  run();
  model.putHook('cp', { name: 'hold', transition: 'terminate', ...hook });
  for (const list of [happenings, events, power]) list.length = 0;

  const [a, b, c] = group.instances;
  const key = ({ id }, name = 'hold') => ({ group: 'cp', name, instanceId: id });
  const inState = (wanted) => group.instances.filter(({ state }) => state === wanted);
  const complete = (instance, result = 'CONTINUE', name = 'hold') =>
    model.complete(key(instance, name), result, 'test');
  return {
    model,
    group,
    a,
    b,
    c,
    happenings,
    events,
    power,
    run,
    key,
    inState,
    complete,

    /** Runs while completing every hook as it opens. */
    runFreely(seconds = 100) {
      for (let second = 0; second < seconds; second++) {
        run(1);
        for (const instance of group.instances) complete(instance);
      }
    },

    statesOf: ({ id }) =>
      happenings.filter((h) => h.type === 'instance' && h.instanceId === id).map((h) => h.state),

    /** Whether the first replacement was in service `before` the first termination, came `alongside`, or not yet. */
    timing() {
      const states = happenings.filter(({ type }) => type === 'instance').map(({ state }) => state);
      if (!states.includes('Terminating')) return 'no termination';
      if (!states.includes('InService')) return 'no launch';
      return states.indexOf('InService') < states.indexOf('Terminating') ? 'before' : 'alongside';
    },
  };
}
