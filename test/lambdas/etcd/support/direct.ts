import { readFileSync } from 'node:fs';

let secrets = 0;
export const secretArn = () =>
  `arn:aws:secretsmanager:us-east-1:123456789012:secret:etcd-${++secrets}-AbCdEf`;

export function putSecret(aws, tls, arn = secretArn()) {
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((path) => readFileSync(path, 'utf8'));
  aws.secrets.set(arn, JSON.stringify({ ca, cert, key }));
  return arn;
}

export const directSettings = (secretArn?) => ({
  transport: 'direct',
  direct: { secretArn, vpcId: 'vpc-0123456789abcdef0', subnetIds: ['subnet-0123456789abcdef0'] },
});
