import type { AutoScalingGroup, InstanceRefresh } from '@aws-sdk/client-auto-scaling';
import {
  describeGroups,
  describeHooks,
  latestRefreshOf,
  toGroup,
  type GroupSelection,
} from '../lambdas/aws/groups';
import type { Group, HookDefinition } from '../lambdas/core/observation';
import type { Aws } from './aws';
import { launchSource, type LaunchSource } from './launch-source';

/** What AWS alone can tell about a group. */
export interface GroupSurvey {
  group: Group;
  described: AutoScalingGroup;
  hooks: HookDefinition[];
  source: LaunchSource;
  latestRefresh?: InstanceRefresh;
}

export async function surveyGroups(aws: Aws, selection: GroupSelection): Promise<GroupSurvey[]> {
  const surveys: GroupSurvey[] = [];
  // One group at a time, to leave the account's rate limit to the reconciler.
  for (const described of await describeGroups(aws.autoScaling, selection)) {
    const group = await toGroup(aws.autoScaling, described);
    const [hooks, source, latestRefresh] = await Promise.all([
      describeHooks(aws.autoScaling, group.name),
      launchSource(aws, described),
      latestRefreshOf(aws.autoScaling, group.name),
    ]);
    surveys.push({ group, described, hooks, source, latestRefresh });
  }
  return surveys;
}

const FINAL = ['Successful', 'Failed', 'Cancelled', 'RollbackSuccessful', 'RollbackFailed'];

export const isUnderWay = ({ Status = 'Pending' }: InstanceRefresh): boolean => !FINAL.includes(Status);

export const isRefreshing = ({ latestRefresh }: GroupSurvey): boolean =>
  latestRefresh !== undefined && isUnderWay(latestRefresh);

/** kOps calls it `<group>-NTHLifecycleHook`, and its own guide `aws-node-termination-handler`. */
export const isTerminationHandlerHook = (hook: HookDefinition): boolean =>
  hook.transition === 'terminate' && /NTHLifecycleHook$|node-termination-handler/i.test(hook.name);
