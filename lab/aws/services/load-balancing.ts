import { z } from 'zod';
import type { AutoScaling, Instance } from '../auto-scaling';
import { AwsError } from '../errors';
import { query } from '../wire/protocols';
import { operation, type Service } from '../wire/service';

/** A target is registered after its launch hooks, and has drained before its termination hooks. */
export function loadBalancingService(model: AutoScaling, serves: (instanceId: string) => boolean): Service {
  function health({ id, state, machine }: Instance): string | undefined {
    if (state === 'InService') return machine === 'running' && serves(id) ? 'healthy' : 'unhealthy';
    return state === 'Terminating' ? 'draining' : undefined;
  }

  return {
    protocol: query,
    operations: {
      DescribeTargetHealth: operation({ TargetGroupArn: z.string() }, ({ TargetGroupArn }) => {
        const groups = [...model.groups.values()].filter((group) =>
          group.targetGroupArns.includes(TargetGroupArn),
        );
        if (groups.length === 0) {
          throw new AwsError('TargetGroupNotFound', `Target groups '${TargetGroupArn}' not found`);
        }
        return {
          TargetHealthDescriptions: groups
            .flatMap((group) => group.instances.filter(health))
            .map((instance) => ({
              Target: { Id: instance.id, Port: 6443 },
              TargetHealth: { State: health(instance) },
            })),
        };
      }),
    },
  };
}
