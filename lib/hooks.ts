import { CfnLifecycleHook } from 'aws-cdk-lib/aws-autoscaling';
import { Construct } from 'constructs';
import { launchHookName, type Config } from '../lambdas/config';
import { HEARTBEAT_SECONDS } from '../lambdas/core/metrics';
import { idsFor } from './ids';

/** The hooks that each group needs, whoever declares them. */
export const hooksOf = (config: Config) => [
  { id: 'Terminate', name: config.hookName, transition: 'autoscaling:EC2_INSTANCE_TERMINATING' },
  ...(config.launchGate
    ? [{ id: 'Launch', name: launchHookName(config), transition: 'autoscaling:EC2_INSTANCE_LAUNCHING' }]
    : []),
];

/** The lifecycle hooks of all groups. Empty with `hooks: external`. */
export class Hooks extends Construct {
  constructor(scope: Construct, id: string, config: Config) {
    super(scope, id);
    if (config.hooks === 'external') return;
    for (const [groupId, autoScalingGroupName] of idsFor(this, config.groups ?? [])) {
      for (const hook of hooksOf(config)) {
        new CfnLifecycleHook(this, `${hook.id}-${groupId}`, {
          autoScalingGroupName,
          lifecycleHookName: hook.name,
          lifecycleTransition: hook.transition,
          heartbeatTimeout: HEARTBEAT_SECONDS,
          // Should our code be dead, a group with retention keeps a leaving member,
          // and an instance that never joined is not put in service.
          defaultResult: 'ABANDON',
        });
      }
    }
  }
}
