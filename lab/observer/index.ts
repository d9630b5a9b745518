import type { Lab } from '../lab';
import { Observer, type ObserverOptions } from './observer';

export type { Observer };
export type * from './record';
export { brokenPromises, PROMISE_NAMES, type PromiseName } from './verdicts';

/** Starts an observer on a lab. It learns of departures and hooks from Auto Scaling, never from the product. */
export function observe({ nodes, timeline, aws }: Lab, options: ObserverOptions = {}): Observer {
  const observer = new Observer(nodes, options);
  const wanted = () => [...aws.autoScaling.groups.values()].reduce((sum, { desired }) => sum + desired, 0);

  timeline.subscribe((event) => {
    if (event.type === 'instance' && event.state.startsWith('Terminating')) {
      observer.noteLeaving(event.instanceId);
    } else if (event.type === 'machine' && ['shutting-down', 'stopping'].includes(event.state)) {
      observer.noteLeaving(event.instanceId);
    } else if (event.type === 'hook-ended' && event.transition === 'terminate') {
      observer.noteHookEnded(event.instanceId, wanted());
    } else if (event.type === 'node' && event.kind === 'powered-off') {
      observer.notePoweredOff(event.instanceId);
    }
  });
  return observer;
}
