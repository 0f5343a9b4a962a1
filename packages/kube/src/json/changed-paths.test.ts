import fc from 'fast-check';
import { expect, it } from 'vitest';
import { changedPaths } from './changed-paths.js';
import { jsonEqual } from './values.js';

const object = ({ metadata, ...rest }) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  ...rest,
  metadata: { name: 'a', ...metadata },
});
const between = (old, now) => changedPaths(object(old), object(now));
const [web, db] = [
  { name: 'web', image: 'a' },
  { name: 'db', image: 'b' },
];
const ready = (status) => ({ status: { conditions: [{ type: 'Ready', status }] } });

it.each([
  ['a field', { spec: { a: 1, b: 1 } }, { spec: { a: 2, b: 1 } }, ['spec.a']],
  ['one that comes and one that goes', { spec: { a: 1 } }, { spec: { b: 1 } }, ['spec.b', 'spec.a']],
  ['the first label', {}, { metadata: { labels: { 'a.b/c': 'x' } } }, ['metadata.labels["a.b/c"]']],
  ['an empty map', {}, { spec: {} }, ['spec']],
  ['null', { spec: null }, { spec: { a: 1 } }, ['spec']],
  ['entries by name', { list: [web, db] }, { list: [db, { ...web, image: 'c' }] }, ['list[name=web].image']],
  ['a new entry as a whole', { list: [web] }, { list: [db, web] }, ['list[name=db]']],
  ['a new order', { list: [web, db] }, { list: [db, web] }, ['list']],
  ['conditions by type', ready('True'), ready('False'), ['status.conditions[type=Ready].status']],
  ['namesakes by position', { list: [web, web] }, { list: [web, { ...web, image: 'c' }] }, ['list[1].image']],
  ['a longer list without names', { list: [1, 2] }, { list: [0, 1, 2] }, ['list']],
  ['an inherited name', { data: {} }, { data: { constructor: 'x' } }, ['data.constructor']],
  [
    'no bookkeeping',
    { metadata: { resourceVersion: '1' }, a: 1 },
    { metadata: { resourceVersion: '2', managedFields: [{}] }, a: 2 },
    ['a'],
  ],
  ['a change of owners alone', { metadata: {} }, { metadata: { managedFields: [{}] } }, ['metadata.managedFields']],
  [
    'the keys of a Secret, but none that a transform made',
    { kind: 'Secret', data: { password: 'a' }, users: { token1: 1 } },
    { kind: 'Secret', data: { password: 'b' }, users: { token2: 1 } },
    ['data.password', 'users'],
  ],
])('names %s', (_title, old, now, paths) => expect(between(old, now)).toEqual(paths));

it('bounds the number of paths, and their length', () => {
  const wide = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`k${n}`, n]));
  expect(between({ data: {} }, { data: wide })).toHaveLength(16);
  const deep = (leaf) => Array.from({ length: 500 }).reduce((inner) => ({ inner }), leaf);
  expect(between({ spec: deep(1) }, { spec: deep(2) })[0].length).toBeLessThan(210);
});

it('never looks into a shared part', () => {
  const spec = new Proxy({}, { ownKeys: () => expect.unreachable() });
  expect(between({ spec, status: 1 }, { spec, status: 2 })).toEqual(['status']);
});

it('finds a path exactly when the objects differ', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('a', 'b', null),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('name', 'type', 'x'), tie('value')),
    ),
  }));
  const property = fc.property(value, value, (a, b) => {
    expect(between({ spec: a }, { spec: b }).length === 0).toBe(jsonEqual(a, b));
    expect(between({ spec: a }, { spec: structuredClone(a) })).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it('names managedFields when only they differ', () => {
  const managedBy = (manager, data = {}) => ({ kind: 'ConfigMap', metadata: { managedFields: [{ manager }] }, data });
  expect(changedPaths(managedBy('a'), managedBy('b'))).toEqual(['metadata.managedFields']);
  expect(changedPaths(managedBy('a'), managedBy('b', { n: '1' }))).toEqual(['data.n']);
});

it('does not take what a transform dropped for a change', () => {
  const withSidecar = (sidecar) => ({ kind: 'Pod', metadata: {}, spec: { containers: [sidecar] } });
  const [whole, trimmed] = [
    { name: 'proxy', image: 'a' },
    { name: 'proxy', 'keelson.dev/trimmed': true },
  ];
  expect(changedPaths(withSidecar(whole), withSidecar(trimmed))).toEqual([]);
  expect(changedPaths(withSidecar(trimmed), withSidecar({ ...trimmed, env: [] }))).toEqual([
    'spec.containers[name=proxy].env',
  ]);
});
