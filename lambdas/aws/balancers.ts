import {
  DescribeInstanceHealthCommand,
  ElasticLoadBalancingClient,
} from '@aws-sdk/client-elastic-load-balancing';
import {
  DescribeTargetHealthCommand,
  ElasticLoadBalancingV2Client,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import type { Fleet } from '../core/ports';
import { clientOptions } from './client';

interface Target {
  id: string | undefined;
  healthy: boolean;
}

export function balancerHealth(): Fleet['healthyBehindBalancers'] {
  const modern = new ElasticLoadBalancingV2Client(clientOptions());
  const classic = new ElasticLoadBalancingClient(clientOptions());

  async function inTargetGroup(TargetGroupArn: string): Promise<Target[]> {
    const reply = await modern.send(new DescribeTargetHealthCommand({ TargetGroupArn }));
    return (reply.TargetHealthDescriptions ?? []).map((target) => ({
      id: target.Target?.Id,
      healthy: target.TargetHealth?.State === 'healthy',
    }));
  }

  async function inClassicBalancer(LoadBalancerName: string): Promise<Target[]> {
    const reply = await classic.send(new DescribeInstanceHealthCommand({ LoadBalancerName }));
    return (reply.InstanceStates ?? []).map((target) => ({
      id: target.InstanceId,
      healthy: target.State === 'InService',
    }));
  }

  return async (group) => {
    const balancers = await Promise.all([
      ...group.targetGroupArns.map(inTargetGroup),
      ...group.loadBalancerNames.map(inClassicBalancer),
    ]);
    return group.instances
      .map((instance) => instance.id)
      .filter((id) =>
        balancers.every((targets) => {
          // An instance can be registered on several ports.
          const own = targets.filter((target) => target.id === id);
          return own.length > 0 && own.every((target) => target.healthy);
        }),
      );
  };
}
