import { Template } from 'aws-cdk-lib/assertions';
import { App, Stack } from 'aws-cdk-lib/core';
import { Construct } from 'constructs';
import { pickOutputs } from '../../cli/deployment';
import { EtcdHandover } from '../../lib';

const stack = 'platform';

test('the outputs of a construct deep in a real stack are found', () => {
  const platform = new Stack(new App(), stack);
  for (const id of ['Eu', 'Us']) new EtcdHandover(new Construct(platform, id), 'Etcd', { groups: [id] });
  const all = Object.entries(Template.fromStack(platform).toJSON().Outputs).map(([OutputKey, { Value }]) => ({
    OutputKey,
    OutputValue: Value.Ref,
  }));
  expect(pickOutputs(all, { stack, construct: 'Us/Etcd' })).toMatchObject({
    table: expect.stringMatching(/^UsEtcd/),
    reconcile: expect.stringMatching(/^UsEtcdReconcile/),
    audit: expect.stringMatching(/^UsEtcdAudit/),
  });
});
