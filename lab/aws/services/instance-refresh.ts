import { z } from 'zod';
import type { AutoScaling } from '../auto-scaling';
import { flag, list, operation, type Paging, type Service, whole } from '../wire/service';
import { among, name, named, paged, pageOf, templateVersion } from './auto-scaling-shapes';
import { refreshView } from './auto-scaling-views';

export const refreshOperations = (model: AutoScaling, paging: Paging): Service['operations'] => ({
  StartInstanceRefresh: operation(
    {
      ...named,
      Strategy: z.enum(['Rolling', 'ReplaceRootVolume']).optional(),
      DesiredConfiguration: z.object({ LaunchTemplate: templateVersion }).optional(),
      Preferences: z
        .object({
          MinHealthyPercentage: whole(),
          MaxHealthyPercentage: whole(),
          InstanceWarmup: whole(),
          SkipMatching: flag,
          AutoRollback: flag,
        })
        .partial()
        .default({}),
    },
    ({ Preferences, ...request }) => ({
      InstanceRefreshId: model.startRefresh(request.AutoScalingGroupName, {
        strategy: request.Strategy,
        version: request.DesiredConfiguration?.LaunchTemplate.Version,
        minHealthy: Preferences.MinHealthyPercentage,
        maxHealthy: Preferences.MaxHealthyPercentage,
        warmupSeconds: Preferences.InstanceWarmup,
        skipMatching: Preferences.SkipMatching,
        autoRollback: Preferences.AutoRollback,
      }).id,
    }),
  ),
  CancelInstanceRefresh: operation(
    { ...named, WaitForTransitioningInstances: flag.optional() },
    (request) => ({
      InstanceRefreshId: model.cancelRefresh(
        request.AutoScalingGroupName,
        request.WaitForTransitioningInstances,
      ).id,
    }),
  ),
  RollbackInstanceRefresh: operation(named, (request) => ({
    InstanceRefreshId: model.rollBackRefresh(request.AutoScalingGroupName).id,
  })),
  DescribeInstanceRefreshes: operation(
    { ...named, InstanceRefreshIds: list(name), ...paged(50, 100) },
    (request) => {
      const group = model.group(request.AutoScalingGroupName);
      const refreshes = group.refreshes.filter(({ id }) => among(request.InstanceRefreshIds, id));
      return pageOf(
        paging,
        'InstanceRefreshes',
        refreshes.map((one) => refreshView(group.name, one)),
        request,
      );
    },
  ),
});
