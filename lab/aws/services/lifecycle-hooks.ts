import { z } from 'zod';
import type { ActionKey, AutoScaling, NewHook } from '../auto-scaling';
import { TRANSITIONS } from '../auto-scaling/events';
import { invalid } from '../errors';
import { list, operation, type Service, whole } from '../wire/service';
import { among, name, named } from './auto-scaling-shapes';
import { hookView } from './auto-scaling-views';

const result = z.enum(['CONTINUE', 'ABANDON']);
const actionShape = {
  ...named,
  LifecycleHookName: name,
  LifecycleActionToken: z.string().length(36).optional(),
  InstanceId: z.string().optional(),
};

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

export const hookOperations = (model: AutoScaling): Service['operations'] => ({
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
});
