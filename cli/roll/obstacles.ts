import type { StatusReport } from '../../lambdas/report/schemas';
import type { Settings } from '../settings';
import { isRefreshing, isTerminationHandlerHook, type GroupSurvey } from '../survey';

/** Why a roll must not start, however healthy the cluster is. */
export function obstacles(status: StatusReport, settings: Settings, surveys: GroupSurvey[]): string[] {
  const alone = settings.identity === 'keep' && status.wanted === 1 && !settings.acceptOutage;
  const balanced = surveys.some(
    ({ group }) => group.targetGroupArns.length + group.loadBalancerNames.length > 0,
  );
  return [
    settings.identity === 'replace' &&
      status.wanted === 1 &&
      balanced &&
      'The only node would leave its load balancer before its replacement exists. ' +
        'Use an instance refresh with a minimum of 100% and a maximum of 200% healthy.',
    ...status.findings
      .filter(({ code }) => code === 'hook-settings')
      .map(({ message, fix }) => `${message} ${fix}`),
    settings.mode === 'observe' &&
      'In observe mode nothing is handed over. Deploy with "mode: active" first.',
    status.paused && 'etcd-handover is paused. Run "etcd-handover resume" first.',
    alone && 'Replacing the only node is an outage with "identity: keep". Set acceptOutage to allow it.',
    surveys.length === 0 && 'None of the managed groups exists.',
    ...surveys.flatMap((survey) => {
      const { group, hooks } = survey;
      const { name } = group;
      return [
        !hooks.some((hook) => hook.name === settings.hookName && hook.transition === 'terminate') &&
          `${name} has no termination hook ${settings.hookName}, so its nodes would be powered off.`,
        // With `keep` a node is prepared before it is terminated, so an early end of the hook does no harm.
        settings.identity === 'replace' &&
          hooks.some(isTerminationHandlerHook) &&
          `node-termination-handler would end the hooks of ${name} early. "etcd-handover check" has the fix.`,
        group.suspended.includes('Launch') && `${name} has Launch suspended, so no replacement would come.`,
        group.deleting && `${name} is being deleted.`,
        isRefreshing(survey) && `An instance refresh of ${name} is under way. Let it finish, or cancel it.`,
      ];
    }),
  ].filter((obstacle) => obstacle !== false);
}
