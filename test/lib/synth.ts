import { App, Stack } from 'aws-cdk-lib';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EtcdHandover, EtcdHandoverStack } from '../../lib';

export const ROOT = join(__dirname, '../..');

// The CDK's check against CloudFormation's schemas takes seconds. compliance.test.ts turns it on.
process.env.CDK_VALIDATION = 'false';

const scratch = mkdtempSync(join(tmpdir(), 'etcd-handover-test-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

export const newDirectory = () => mkdtempSync(join(scratch, 'd'));

export const newApp = (context = {}) =>
  new App({ outdir: newDirectory(), context: { 'aws:cdk:disable-asset-staging': true, ...context } });

export const templateOf = (stack) => App.of(stack).synth().getStackArtifact(stack.artifactId).template;

export const readyTemplate = (props) => templateOf(new EtcdHandoverStack(newApp(), props));

/** The template of a user's stack. `propsIn` may add resources to it. */
export function userTemplate(propsIn) {
  const stack = new Stack(newApp(), 'User');
  new EtcdHandover(stack, 'Handover', propsIn(stack));
  return templateOf(stack);
}

export const idsOf = (template, type) =>
  Object.keys(template.Resources).filter((id) => template.Resources[id].Type === type);

export const propertiesOf = (template, type, prefix = '') =>
  idsOf(template, type)
    .filter((id) => id.includes(prefix))
    .map((id) => template.Resources[id].Properties);

/** Spells out intrinsics, so that `{ Ref: 'Table' }` reads `<Table>`. */
export function flat(value) {
  if (Array.isArray(value)) return value.map(flat);
  if (typeof value !== 'object' || value === null) return value;
  if (value.Ref) return `<${value.Ref.replace(/[0-9A-F]{8}$|^AWS::/, '')}>`;
  if (value['Fn::GetAtt']) return flat({ Ref: value['Fn::GetAtt'][0] });
  if (value['Fn::Join']) return flat(value['Fn::Join'][1]).join(value['Fn::Join'][0]);
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, flat(entry)]));
}

export const environmentOf = (template) =>
  flat(propertiesOf(template, 'AWS::Lambda::Function', 'Reconcile')[0].Environment.Variables);

export const DIRECT = {
  transport: 'direct',
  direct: {
    vpcId: 'vpc-0a1b2c3d',
    subnetIds: ['subnet-0a1b2c3d', 'subnet-0b2c3d4e'],
    nodeSecurityGroupIds: ['sg-0a1b2c3d'],
    secretArn: 'arn:aws:secretsmanager:us-east-1:111122223333:secret:etcd',
  },
};
export const TAGGED = { groupTags: { cluster: 'prod', role: 'etcd' }, hooks: 'external' };
export const TOPIC_ARN = 'arn:aws:sns:us-east-1:111122223333:pager';
