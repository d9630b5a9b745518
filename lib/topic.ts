import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Subscription, SubscriptionProtocol, Topic, type ITopic } from 'aws-cdk-lib/aws-sns';
import { Aws } from 'aws-cdk-lib/core';
import type { Construct } from 'constructs';
import type { Config } from '../lambdas/config';
import { arnOf } from './permissions';

/** The topic for alarms and messages: the user's own, or a new one. */
export function alarmTopic(scope: Construct, { alarmTopicArn, alarmEmail }: Config, own?: ITopic): ITopic {
  // Not encrypted: CloudWatch cannot publish under the AWS-managed key, and messages hold no secrets.
  const topic =
    own ??
    (alarmTopicArn
      ? Topic.fromTopicArn(scope, 'Topic', alarmTopicArn)
      : new Topic(scope, 'Topic', { enforceSSL: true }));

  // SNS's default policy lets the account's alarms publish. Any other, even one that only enforces TLS, replaces it.
  if (topic.node.tryFindChild('Policy')) {
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: {
          StringEquals: { 'aws:SourceAccount': Aws.ACCOUNT_ID },
          ArnLike: { 'aws:SourceArn': arnOf('cloudwatch', 'alarm:*') },
        },
      }),
    );
  }
  if (alarmEmail) {
    new Subscription(scope, 'Email', { topic, protocol: SubscriptionProtocol.EMAIL, endpoint: alarmEmail });
  }
  return topic;
}
