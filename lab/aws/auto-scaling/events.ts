import type { Action, Group, Instance, Passage, Refresh, RefreshStatus, Transition, World } from './types';

export const TRANSITIONS: Record<Transition, string> = {
  launch: 'autoscaling:EC2_INSTANCE_LAUNCHING',
  terminate: 'autoscaling:EC2_INSTANCE_TERMINATING',
};

const REFRESH_EVENTS: Partial<Record<RefreshStatus, string>> = {
  InProgress: 'Started',
  Successful: 'Succeeded',
  Failed: 'Failed',
  Cancelled: 'Cancelled',
  RollbackInProgress: 'Rollback Started',
  RollbackSuccessful: 'Rollback Succeeded',
  RollbackFailed: 'Rollback Failed',
};

const route = ({ origin, destination }: Passage) => ({
  Origin: origin,
  Destination: destination,
  ...(origin === destination && { Action: 'ReplaceRootVolume' }),
});

export function announceAction(world: World, instance: Instance, passage: Passage, action: Action): void {
  const { hook } = action;
  world.options.event?.({
    source: 'aws.autoscaling',
    detailType: `EC2 Instance-${hook.transition} Lifecycle Action`,
    group: instance.group,
    detail: {
      AutoScalingGroupName: instance.group,
      LifecycleHookName: hook.name,
      EC2InstanceId: instance.id,
      LifecycleActionToken: action.token,
      NotificationMetadata: hook.metadata,
      LifecycleTransition: TRANSITIONS[hook.transition],
      ...route(passage),
    },
  });
}

export function announceActivity(world: World, instance: Instance, passage: Passage): void {
  const { activity, transition } = passage;
  const successful = activity.status === 'Successful';
  world.options.event?.({
    source: 'aws.autoscaling',
    detailType: `EC2 Instance ${transition === 'launch' ? 'Launch' : 'Terminate'} ${successful ? 'Successful' : 'Unsuccessful'}`,
    group: instance.group,
    detail: {
      AutoScalingGroupName: instance.group,
      EC2InstanceId: instance.id,
      ActivityId: activity.id,
      RequestId: activity.id,
      Cause: activity.cause,
      Description: activity.description,
      StatusCode: successful ? 'InProgress' : 'Failed',
      StatusMessage: '',
      StartTime: new Date(activity.startedAt).toISOString(),
      EndTime: new Date(world.now()).toISOString(),
      Details: { 'Availability Zone': instance.zone },
      ...route(passage),
    },
  });
}

export function announceRefresh(world: World, group: Group, { id, status }: Refresh): void {
  world.options.happened?.({ type: 'refresh', group: group.name, id, status });
  const name = REFRESH_EVENTS[status];
  if (!name) return;
  world.options.event?.({
    source: 'aws.autoscaling',
    detailType: `EC2 Auto Scaling Instance Refresh ${name}`,
    group: group.name,
    detail: { InstanceRefreshId: id, AutoScalingGroupName: group.name },
  });
}
