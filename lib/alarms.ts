import { Alarm, ComparisonOperator, TreatMissingData, type AlarmProps } from 'aws-cdk-lib/aws-cloudwatch';
import { Duration } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import type { Config } from '../lambdas/config';
import { HEARTBEAT_SECONDS, HOLD_CAP_SECONDS } from '../lambdas/core/metrics';
import type { EtcdHandover } from './etcd-handover';
import { AUDIT_INTERVAL } from './triggers';

/** Each name is also the alarm's heading in docs/runbook.md. */
export interface HandoverAlarms {
  /** A hook timed out, or somebody else ended it. */
  readonly hookLost: Alarm;
  /** A handover has made no progress for `stallMinutes`. */
  readonly stalled: Alarm;
  /** A hook is within six hours of AWS's 48-hour cap. */
  readonly nearCap: Alarm;
  /** The reconciler throws or times out. Needs none of our code to run. */
  readonly reconcilerFailing: Alarm;
  /** The reconciler has not run for ten minutes. Needs none of our code to run. */
  readonly reconcilerSilent: Alarm;
  /** Two audits in a row had findings, or the audit has stopped. */
  readonly findings: Alarm;
  /** Every voter is out of service, and so out of its load balancer. */
  readonly noVoterInService: Alarm;
  /** A new instance was given up after `joinAttempts` failed joins. */
  readonly joinAbandoned: Alarm;
}

type Definition = Pick<AlarmProps, 'metric'> & Partial<AlarmProps> & { advice: string };

const WARNING_HOURS = 6;
const minutes = (count: number) => ({ period: Duration.minutes(count) });

function definitions(handover: EtcdHandover, config: Config): Record<keyof HandoverAlarms, Definition> {
  return {
    hookLost: {
      metric: handover.metricHooksLost(minutes(1)),
      advice:
        'A lifecycle hook timed out or was ended by somebody else, so a node may have left before it was safe. ' +
        'Run "etcd-handover status" to see whether the cluster is whole, then "etcd-handover check" to find ' +
        'any other tool that completes hooks.',
    },
    stalled: {
      metric: handover.metricStalledSeconds(minutes(1)),
      threshold: config.stallMinutes * 60,
      advice:
        `A handover has made no progress for ${config.stallMinutes} minutes. Its node is still held. ` +
        'Run "etcd-handover status" for the reason and mend that; the handover then goes on by itself. ' +
        'Do not complete the hook by hand.',
    },
    nearCap: {
      metric: handover.metricHeldSeconds(minutes(1)),
      threshold: HOLD_CAP_SECONDS - WARNING_HOURS * 3600,
      advice:
        `AWS ends every hook after ${HOLD_CAP_SECONDS / 3600} hours, and one has under ${WARNING_HOURS} left. ` +
        'Take an etcd snapshot and turn on instance retention for the group, then mend what ' +
        '"etcd-handover status" names.',
    },
    reconcilerFailing: {
      // One error is retried a minute later. A time-out comes only once in five minutes, hence the long period.
      metric: handover.reconcileFunction.metricErrors(minutes(15)),
      threshold: 2,
      evaluationPeriods: 1,
      advice:
        'The reconciler throws or times out, so handovers may not advance. Read the errors in its log, and ' +
        'start no roll. If a node is held and heartbeats fail too, send them by hand.',
    },
    reconcilerSilent: {
      // CloudWatch searches a few more periods for data before it calls any missing, so they must be short.
      metric: handover.metricReconcilerRuns(minutes(1)),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 10,
      datapointsToAlarm: 10,
      treatMissingData: TreatMissingData.BREACHING,
      advice:
        `The reconciler has not run for ten minutes. A held hook ends ${HEARTBEAT_SECONDS / 60} minutes after ` +
        "its last heartbeat: send them by hand. Then check the schedule's rule, the function's concurrency " +
        'and its log.',
    },
    findings: {
      metric: handover.metricFindings({ period: AUDIT_INTERVAL }),
      evaluationPeriods: 2,
      datapointsToAlarm: 2,
      treatMissingData: TreatMissingData.BREACHING,
      advice:
        'The audit has found something that would hold or endanger the next roll, or has stopped running. ' +
        'Run "etcd-handover check" for each finding and its fix.',
    },
    noVoterInService: {
      metric: handover.metricNoVoterInService(minutes(1)),
      advice:
        'Every etcd voter is out of service, so a load balancer has no working API server behind it and new ' +
        'nodes cannot join through it. Register a held node with the load balancer again, then turn on launchGate.',
    },
    joinAbandoned: {
      metric: handover.metricJoinsAbandoned(minutes(1)),
      advice:
        'A new instance failed to join and was given up. Its replacement will probably fail in the same way. ' +
        'Run "etcd-handover history" to see the attempts, and mend joinCommand or the image.',
    },
  };
}

export function createAlarms(handover: EtcdHandover, config: Config): HandoverAlarms {
  const scope = new Construct(handover, 'Alarms');
  const alarms = Object.entries(definitions(handover, config)).map(([name, { advice, ...props }]) => {
    const alarm = new Alarm(scope, name, {
      // Unless it says otherwise, an alarm fires on the first bad minute and clears after five good ones.
      threshold: 1,
      comparisonOperator: ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      evaluationPeriods: 5,
      datapointsToAlarm: 1,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      alarmDescription: `${handover.deploymentName}: ${advice} See "${name}" in etcd-handover's docs/runbook.md.`,
      ...props,
    });
    alarm.addAlarmAction({ bind: () => ({ alarmActionArn: handover.topic.topicArn }) });
    return [name, alarm];
  });
  return Object.fromEntries(alarms) as HandoverAlarms;
}
