export const REGION = 'us-east-1';
export const ACCOUNT = '111122223333';

export const arn = (service: string, resource: string): string =>
  `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

export const groupArn = (name: string): string =>
  arn('autoscaling', `autoScalingGroup:00000000-0000-4000-8000-00000000a001:autoScalingGroupName/${name}`);

/** What an AWS client needs to reach the lab, and nothing else. */
export const clientEnvironment = (endpoint: string, accessKeyId = 'dummy'): Record<string, string> => ({
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: REGION,
  AWS_ACCESS_KEY_ID: accessKeyId,
  AWS_SECRET_ACCESS_KEY: 'dummy',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});
