import { allows, policySchema, tagContext } from '../../../lab/aws/iam';

const policy = (...Statement) => policySchema.parse({ Statement }).Statement;
const allow = { Effect: 'Allow', Action: 'ssm:Send*', Resource: 'arn:aws:ec2:*:instance/*' };
const instance = (tags = {}) => ({ arn: 'arn:aws:ec2:r:instance/i-1', context: tagContext('ssm', tags) });

test('needs both the action and the resource', () => {
  expect(allows(policy(allow), 'ssm:SendCommand', instance())).toBe(true);
  expect(allows(policy(allow), 'ssm:CancelCommand', instance())).toBe(false);
  expect(allows(policy(allow), 'ssm:SendCommand', { arn: 'arn:aws:ssm:r:document/d' })).toBe(false);
  expect(allows(policy(allow), 'ssm:SendCommand', { arn: '*' })).toBe(false);
  expect(allows([], 'ssm:SendCommand', instance())).toBe(false);
});

test('lets a Deny win', () => {
  expect(allows(policy(allow, { ...allow, Effect: 'Deny' }), 'ssm:SendCommand', instance())).toBe(false);
});

test.each([
  [{ group: 'b*', team: 'x' }, true],
  [{ group: 'bb', team: 'x' }, false],
  [{ group: 'a' }, false],
  [{}, false],
])('needs every key of a condition, and one of its exact values: %j', (tags, allowed) => {
  const Condition = { StringEquals: { 'ssm:resourceTag/group': ['a', 'b*'], 'aws:ResourceTag/team': 'x' } };
  expect(allows(policy({ ...allow, Condition }), 'ssm:SendCommand', instance(tags))).toBe(allowed);
});

test('refuses a policy that it could not evaluate', () => {
  expect(() => policy({ ...allow, NotAction: 'ssm:*' })).toThrow('NotAction');
  expect(() => policy({ ...allow, Condition: { IpAddress: { 'aws:SourceIp': '::1' } } })).toThrow(
    'IpAddress',
  );
});
