import { pickOutputs } from '../../cli/deployment';

const outputs = (path, hash) =>
  ['TableName', 'ReconcileFunction', 'AuditFunction'].map((name) => ({
    OutputKey: path + name + hash,
    OutputValue: name + path,
  }));
const stack = 'platform';

test("a stack's own output of a like name is not mistaken for ours", () => {
  const all = [{ OutputKey: 'OrdersTableName', OutputValue: 'orders' }, ...outputs('Etcd', '0A1B2C3D')];
  expect(pickOutputs(all, { stack })).toMatchObject({
    table: 'TableNameEtcd',
    reconcile: 'ReconcileFunctionEtcd',
    audit: 'AuditFunctionEtcd',
  });
});

test('among several constructs none is guessed', () => {
  const all = [...outputs('EuProd', '0A1B2C3D'), ...outputs('EuProd2', '4E5F6A7B')];
  expect(() => pickOutputs(all, { stack })).toThrow('--construct takes EuProd or EuProd2');
  expect(() => pickOutputs(all, { stack, construct: 'Prod' })).toThrow('--construct takes');
  expect(pickOutputs(all, { stack, construct: 'Eu/Prod' }).table).toBe('TableNameEuProd');
});

test('a stack without our outputs is said to be so', () => {
  expect(() => pickOutputs([], { stack })).toThrow('The stack platform has no outputs of etcd-handover');
});
