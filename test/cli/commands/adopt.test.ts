import { adoptions } from '../../../cli/commands/adopt';
import { idOf, statusOf } from '../support/reports';

function choose(answers, choice = {}) {
  const status = statusOf('a b c');
  status.clusters[0].foreignIds = Object.entries(answers).map(([letter, clusterId]) => ({
    instanceId: idOf(letter),
    clusterId,
  }));
  return adoptions(status, choice).map(({ clusterId, dissenters }) => [
    clusterId,
    dissenters.map((id) => id.at(-1)).join(''),
  ]);
}

test('the id that every node answers with has no dissenters', () => {
  expect(choose({ a: 'f0', b: 'f0', c: 'f0' })).toEqual([['f0', '']]);
});

test('the nodes that keep to the pinned id, or are silent, dissent', () => {
  expect(choose({ c: 'f0' })).toEqual([['f0', 'ab']]);
});

test('a restored cluster can be adopted though it has the pinned id', () => {
  expect(choose({ a: 'c1', b: 'c1', c: 'c1' })).toEqual([['c1', '']]);
  expect(choose({ c: 'c1' }, { clusterId: 'c1' })).toEqual([['c1', 'ab']]);
});

test('among several ids the operator must choose', () => {
  expect(() => choose({ a: 'f0', b: 'f1' })).toThrow('several ids (f0 on i-aaaaaaaa, f1 on i-bbbbbbbb)');
  expect(choose({ a: 'f0', b: 'f1' }, { clusterId: 'f1' })).toEqual([['f1', 'ac']]);
});

test('--instance takes no cluster but the one on that instance', () => {
  expect(choose({ b: 'f1' }, { instance: idOf('a') })).toEqual([]);
  expect(choose({ a: 'f0', b: 'f1' }, { instance: idOf('a') })).toEqual([['f0', 'bc']]);
  expect(() => choose({}, { instance: idOf('e') })).toThrow(idOf('e'));
});

test('an id that no node answers with is refused, unless it is pinned already', () => {
  expect(() => choose({ a: 'f0' }, { clusterId: 'f1' })).toThrow('No node answers with the cluster id f1');
  expect(choose({}, { clusterId: 'c1' })).toEqual([]);
});

test('--forget drops the pin, and takes no id', () => {
  expect(choose({}, { forget: true })).toEqual([[undefined, 'abc']]);
  expect(() => choose({}, { forget: true, clusterId: 'f0' })).toThrow('not both');
});

test('an unknown cluster is refused with the known ones', () => {
  expect(() => choose({}, { cluster: 'mian' })).toThrow('--cluster takes: main');
});
