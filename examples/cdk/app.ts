import { App, Stack } from 'aws-cdk-lib';
import { AutoScalingGroup } from 'aws-cdk-lib/aws-autoscaling';
import { EtcdHandover } from '../../lib'; // In your own project: from 'etcd-handover'.

const stack = new Stack(new App(), 'ControlPlane');
const controlPlane = AutoScalingGroup.fromAutoScalingGroupName(stack, 'Nodes', 'control-plane');

const handover = new EtcdHandover(stack, 'Handover', {
  groups: [controlPlane],
  alarmEmail: 'oncall@example.com',
});

handover.metricHeldSeconds().createAlarm(stack, 'SlowRoll', { threshold: 1800, evaluationPeriods: 1 });
