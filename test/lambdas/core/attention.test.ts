import { needsReconciling, peerAddresses } from '../../../lambdas/core/attention';
import { addressOf, LEFT_AT, scene } from './scene';

test('a node with a cluster of its own is the last to be asked for the member list', () => {
  const view = scene({ A: { etcd: 'foreign' }, D: {} });
  expect(peerAddresses(view)).toEqual(['B', 'C', 'D', 'A'].map(addressOf));
});

test('the reconciler runs on while a stall stands, though no instance needs it just now', () => {
  expect(needsReconciling(scene({}))).toBe(false);
  expect(needsReconciling(scene({ state: { stall: { since: LEFT_AT } } }))).toBe(true);
});
