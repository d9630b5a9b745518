import { z } from 'zod';
import { groupArn } from '../account';
import type { ActionKey, AutoScaling, Group, NewHook } from '../auto-scaling';
import { TRANSITIONS } from '../auto-scaling/events';
import { isWarm } from '../auto-scaling/lifecycle';
import { AwsError, invalid } from '../errors';
import { tagContext } from '../iam';
import { query } from '../wire/protocols';
import { flag, list, operation, page, type Paging, type Service, whole } from '../wire/service';
import { activityView, groupView, hookView, instanceView, poolView, refreshView } from './auto-scaling-views';

const name = z.string().min(1).max(255);
const named = { AutoScalingGroupName: name };
const result = z.enum(['CONTINUE', 'ABANDON']);
const paged = (size: number, max: number) => ({
  MaxRecords: whole(1, max).default(size),
  NextToken: z.string().optional(),
});
const actionShape = {
  ...named,
  LifecycleHookName: name,
  LifecycleActionToken: z.string().length(36).optional(),
  InstanceId: z.string().optional(),
};
const PROCESSES = [
  'Launch',
  'Terminate',
  'HealthCheck',
  'ReplaceUnhealthy',
  'AZRebalance',
  'InstanceRefresh',
];
const processes = {
  ...named,
  ScalingProcesses: list(
    z.enum([...PROCESSES, 'AddToLoadBalancer', 'AlarmNotification', 'ScheduledActions']),
  ),
};
const templateVersion = z.object({ Version: whole(1) });

/** The API and CloudFormation describe a hook alike. */
export const hookSchema = z.object({
  ...named,
  LifecycleHookName: name,
  LifecycleTransition: z.enum(Object.values(TRANSITIONS)),
  HeartbeatTimeout: whole().optional(),
  DefaultResult: result.optional(),
  NotificationMetadata: z.string().max(4000).optional(),
});

export const toHook = (hook: z.infer<typeof hookSchema>): NewHook => ({
  name: hook.LifecycleHookName,
  transition: hook.LifecycleTransition === TRANSITIONS.launch ? 'launch' : 'terminate',
  heartbeatSeconds: hook.HeartbeatTimeout,
  defaultResult: hook.DefaultResult,
  metadata: hook.NotificationMetadata,
});

function onAction(request: z.infer<z.ZodObject<typeof actionShape>>, act: (key: ActionKey) => boolean): void {
  const { LifecycleActionToken: token, InstanceId: instanceId } = request;
  const which = token ? { token } : instanceId && { instanceId };
  if (!which) throw invalid('Either a LifecycleActionToken or an InstanceId must be specified.');
  if (act({ group: request.AutoScalingGroupName, name: request.LifecycleHookName, ...which })) return;
  throw invalid(
    `No active Lifecycle Action found with ${token ? `token ${token}` : `instance ID ${instanceId}`}`,
  );
}

function hasTag({ tags }: Group, { Name, Values }: { Name: string; Values: string[] }): boolean {
  if (Name === 'tag-key') return Object.keys(tags).some((key) => Values.includes(key));
  if (Name === 'tag-value') return Object.values(tags).some((value) => Values.includes(value));
  if (Name.startsWith('tag:')) return Values.some((value) => tags[Name.slice('tag:'.length)] === value);
  throw invalid(`Filter type ${Name} is not correct.`);
}

const among = (wanted: string[], value: string) => wanted.length === 0 || wanted.includes(value);

export function autoScalingService(model: AutoScaling, paging: Paging): Service {
  const pageOf = <T>(key: string, all: T[], request: { MaxRecords: number; NextToken?: string }) => {
    const { items, next } = page(paging, all, request.MaxRecords, request.NextToken);
    return { [key]: items, NextToken: next };
  };

  const operations: Service['operations'] = {
    DescribeAutoScalingGroups: operation(
      {
        AutoScalingGroupNames: list(name, 100),
        Filters: list(z.object({ Name: z.string(), Values: list(z.string(), 5) })),
        ...paged(50, 100),
      },
      (request) => {
        const groups = [...model.groups.values()].filter(
          (g) => among(request.AutoScalingGroupNames, g.name) && request.Filters.every((f) => hasTag(g, f)),
        );
        return pageOf('AutoScalingGroups', groups.map(groupView), request);
      },
    ),
    DescribeAutoScalingInstances: operation({ InstanceIds: list(name, 50), ...paged(50, 50) }, (request) => {
      const views = [...model.groups.values()]
        .flatMap((group) => group.instances.filter(({ id }) => among(request.InstanceIds, id)))
        .map((instance) => ({
          ...instanceView(instance),
          AutoScalingGroupName: instance.group,
          HealthStatus: instance.healthy ? 'HEALTHY' : 'UNHEALTHY',
        }));
      return pageOf('AutoScalingInstances', views, request);
    }),
    DescribeWarmPool: operation({ ...named, ...paged(50, 50) }, (request) => {
      const group = model.group(request.AutoScalingGroupName);
      const instances = group.instances.filter(isWarm).map(instanceView);
      return { WarmPoolConfiguration: poolView(group), ...pageOf('Instances', instances, request) };
    }),
    DescribeScalingActivities: operation({ ...named, ...paged(100, 100) }, (request) => {
      const group = model.group(request.AutoScalingGroupName);
      return pageOf(
        'Activities',
        group.activities.map((one) => activityView(group.name, one)),
        request,
      );
    }),
    DescribeLifecycleHooks: operation({ ...named, LifecycleHookNames: list(name, 50) }, (request) => ({
      LifecycleHooks: model
        .group(request.AutoScalingGroupName)
        .hooks.filter((hook) => among(request.LifecycleHookNames, hook.name))
        .map((hook) => hookView(request.AutoScalingGroupName, hook)),
    })),
    PutLifecycleHook: operation(hookSchema.shape, (hook) =>
      model.putHook(hook.AutoScalingGroupName, toHook(hook)),
    ),
    DeleteLifecycleHook: operation({ ...named, LifecycleHookName: name }, (request) =>
      model.deleteHook(request.AutoScalingGroupName, request.LifecycleHookName),
    ),
    RecordLifecycleActionHeartbeat: operation(actionShape, (request) =>
      onAction(request, (key) => model.heartbeat(key)),
    ),
    CompleteLifecycleAction: operation({ ...actionShape, LifecycleActionResult: result }, (request, caller) =>
      onAction(request, (key) => model.complete(key, request.LifecycleActionResult, caller)),
    ),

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
          'InstanceRefreshes',
          refreshes.map((one) => refreshView(group.name, one)),
          request,
        );
      },
    ),

    TerminateInstanceInAutoScalingGroup: operation(
      { InstanceId: name, ShouldDecrementDesiredCapacity: flag },
      ({ InstanceId, ShouldDecrementDesiredCapacity }) => ({
        Activity: activityView(
          model.managed(InstanceId).group.name,
          model.terminateInGroup(InstanceId, ShouldDecrementDesiredCapacity),
        ),
      }),
    ),
    SetDesiredCapacity: operation({ ...named, DesiredCapacity: whole() }, (request) =>
      model.setDesired(request.AutoScalingGroupName, request.DesiredCapacity),
    ),
    SetInstanceHealth: operation(
      { InstanceId: name, HealthStatus: z.enum(['Healthy', 'Unhealthy']) },
      (request) => model.setHealth(request.InstanceId, request.HealthStatus === 'Healthy'),
    ),
    SetInstanceProtection: operation(
      { ...named, InstanceIds: list(name, 50), ProtectedFromScaleIn: flag },
      (request) => {
        for (const id of request.InstanceIds)
          model.managed(id).instance.protected = request.ProtectedFromScaleIn;
      },
    ),
    SuspendProcesses: operation(processes, ({ AutoScalingGroupName, ScalingProcesses }) => {
      const group = model.group(AutoScalingGroupName);
      group.suspended = [
        ...new Set([...group.suspended, ...(ScalingProcesses.length ? ScalingProcesses : PROCESSES)]),
      ];
    }),
    ResumeProcesses: operation(processes, ({ AutoScalingGroupName, ScalingProcesses }) => {
      const group = model.group(AutoScalingGroupName);
      group.suspended = group.suspended.filter((process) => !among(ScalingProcesses, process));
    }),
    UpdateAutoScalingGroup: operation(
      {
        ...named,
        MinSize: whole().optional(),
        MaxSize: whole().optional(),
        DesiredCapacity: whole().optional(),
        LaunchTemplate: templateVersion.optional(),
        InstanceMaintenancePolicy: z
          .object({ MinHealthyPercentage: whole(0, 100), MaxHealthyPercentage: whole(100, 200) })
          .optional(),
        InstanceLifecyclePolicy: z
          .object({ RetentionTriggers: z.object({ TerminateHookAbandon: z.enum(['retain', 'terminate']) }) })
          .optional(),
      },
      (request) => {
        const group = model.group(request.AutoScalingGroupName);
        const {
          MinSize: min = group.min,
          MaxSize: max = group.max,
          InstanceMaintenancePolicy: policy,
        } = request;
        const desired = request.DesiredCapacity ?? Math.min(Math.max(group.desired, min), max);
        if (desired < min || desired > max) {
          throw invalid(
            `Desired capacity:${desired} must be between the specified min size:${min} and max size:${max}`,
          );
        }
        Object.assign(group, {
          min,
          max,
          desired,
          version: request.LaunchTemplate?.Version ?? group.version,
        });
        if (policy) {
          group.maintenancePolicy = {
            minHealthy: policy.MinHealthyPercentage,
            maxHealthy: policy.MaxHealthyPercentage,
          };
        }
        const onAbandon = request.InstanceLifecyclePolicy?.RetentionTriggers.TerminateHookAbandon;
        if (onAbandon) group.retains = onAbandon === 'retain';
      },
    ),
    DeleteAutoScalingGroup: operation({ ...named, ForceDelete: flag.default(false) }, (request) => {
      if (!request.ForceDelete && model.group(request.AutoScalingGroupName).instances.length > 0) {
        throw new AwsError(
          'ResourceInUse',
          'You cannot delete an AutoScalingGroup while there are instances still in the group.',
        );
      }
      model.deleteGroup(request.AutoScalingGroupName, request.ForceDelete);
    }),
  };

  return {
    protocol: query,
    operations,
    resources(operationName, params) {
      if (operationName.startsWith('Describe')) return undefined;
      const group = String(
        params.AutoScalingGroupName ?? model.instances.get(String(params.InstanceId))?.group,
      );
      return [
        { arn: groupArn(group), context: tagContext('autoscaling', model.groups.get(group)?.tags ?? {}) },
      ];
    },
  };
}
