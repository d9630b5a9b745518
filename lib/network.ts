import { CfnSecurityGroup, CfnSecurityGroupIngress } from 'aws-cdk-lib/aws-ec2';
import type { CfnFunction, Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import type { Config } from '../lambdas/config';
import { idsFor } from './ids';

const tcp = (port: number, description: string) => ({
  ipProtocol: 'tcp',
  fromPort: port,
  toPort: port,
  description,
});

/** Puts the Lambdas in the nodes' VPC and opens etcd's client ports to them. Returns their security group's id. */
export function joinVpc(
  scope: Construct,
  direct: NonNullable<Config['direct']>,
  clusters: Config['clusters'],
  functions: LambdaFunction[],
): string {
  const network = new Construct(scope, 'Network');
  const ports = clusters.map(({ name, port }) => tcp(port, `etcd-handover to etcd ${name}`));
  const nodes = direct.nodeSecurityGroupIds;
  const anywhere = { cidrIp: '0.0.0.0/0' };
  const etcd = nodes.length > 0 ? nodes.map((id) => ({ destinationSecurityGroupId: id })) : [anywhere];

  const { attrGroupId } = new CfnSecurityGroup(network, 'SecurityGroup', {
    vpcId: direct.vpcId,
    groupDescription: 'The etcd-handover Lambdas',
    securityGroupEgress: [
      { ...tcp(443, 'AWS APIs'), ...anywhere },
      ...etcd.flatMap((destination) => ports.map((port) => ({ ...port, ...destination }))),
    ],
  });
  for (const [id, groupId] of idsFor(scope, nodes)) {
    for (const port of ports) {
      new CfnSecurityGroupIngress(network, `${id}Port${port.fromPort}`, {
        ...port,
        groupId,
        sourceSecurityGroupId: attrGroupId,
      });
    }
  }
  for (const { node } of functions) {
    (node.defaultChild as CfnFunction).vpcConfig = {
      subnetIds: direct.subnetIds,
      securityGroupIds: [attrGroupId],
    };
  }
  return attrGroupId;
}
