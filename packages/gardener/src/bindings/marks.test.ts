import { Secret } from '@keelson/kube/kinds';
import { expect, test } from 'vitest';
import { ingest } from '../../../kube/src/informer/ingest.js';
import { InternalSecret, Quota } from '../kinds/index.js';
import { blockedBy } from './binding.js';
import { targetWatch } from './caches.js';
import { changeOf } from './marks.js';
import { credentialsBindings, secretBindings } from './binding-types.js';

const binding = ({ kind }, type) => ({ kind: kind.kind, metadata: { name: 'b' }, provider: { type } });
const needs = (...bindings) => ({ needing: bindings, leaving: [], unknown: [] });
const provider = (type) => `provider.shoot.gardener.cloud/${type}`;
const marked = {
  finalizers: ['a/a', secretBindings.finalizer, 'b/b'],
  labels: { team: 'a', [secretBindings.label]: 'true', [provider('aws')]: 'true', [provider('gcp')]: 'true' },
};

test('changes nothing that is right', () => {
  expect(changeOf(Secret, marked, needs(binding(secretBindings, 'gcp,,aws')))).toBeUndefined();
});

test('derives provider labels from the bindings that remain', () => {
  const change = changeOf(Secret, marked, needs(binding(secretBindings, 'gcp')));
  expect(change).toEqual({ labels: { [provider('aws')]: null }, releases: true });
  expect(changeOf(Secret, marked, needs())).toEqual({
    finalizers: ['a/a', 'b/b'],
    labels: { [secretBindings.label]: null, [provider('aws')]: null, [provider('gcp')]: null },
    releases: true,
  });
});

test('leaves alone what no binding ever marked', () => {
  const marks = { finalizers: ['gardener.cloud/gardener'], labels: { [provider('aws')]: 'true' } };
  expect(changeOf(Secret, marks, needs())).toBeUndefined();
});

test('holds a terminating Secret for one kind of binding by the finalizer of the other', () => {
  const change = changeOf(Secret, { ...marked, deletionTimestamp: 'now' }, needs(binding(credentialsBindings, 'aws')));
  expect(change).toMatchObject({ labels: { [credentialsBindings.label]: 'true' } });
  expect(change).not.toHaveProperty('finalizers');
});

test.each([
  ['its own finalizer', ['gardener'], undefined],
  ["another's finalizer", ['example.com/keep'], { finalizers: ['a/a', 'b/b'], labels: {}, releases: true }],
])('keeps the labels of a deleted binding that has %s, and puts back no mark', (_, finalizers, change) => {
  const referrers = { ...needs(), leaving: [{ ...binding(secretBindings, 'aws,gcp'), metadata: { finalizers } }] };
  expect(changeOf(Secret, marked, referrers)).toEqual(change);
  const { finalizers: held, labels } = marked;
  for (const halfReleased of [{}, { labels }]) expect(changeOf(Secret, halfReleased, referrers)).toBeUndefined();
  expect(changeOf(Secret, { finalizers: held }, referrers)?.labels ?? {}).toEqual({});
});

test('leaves the old finalizer to whoever added it after the current one', () => {
  const both = { ...marked, finalizers: [secretBindings.finalizer, 'gardener.cloud/gardener'] };
  expect(changeOf(Secret, both, needs(binding(secretBindings, 'aws,gcp')))).toBeUndefined();
  expect(changeOf(Secret, both, needs()).finalizers).toEqual(['gardener.cloud/gardener']);
});

test('gives a Quota only the reference label', () => {
  const change = changeOf(Quota, { finalizers: ['gardener'] }, needs(binding(secretBindings, 'aws')));
  expect(change).toEqual({ labels: { [secretBindings.label]: 'true' }, releases: false });
});

test.each([Secret, InternalSecret])('caches no data of a $kind', (kind) => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2', copy: 'hunter2' };
  const metadata = { namespace: 'n', name: 's', annotations, ...marked };
  const cached = ingest(kind, targetWatch(kind), { metadata, data: { password: 'hunter2' } }, undefined);
  expect(cached.metadata).toMatchObject({ namespace: 'n', name: 's', ...marked });
  expect(JSON.stringify(cached)).not.toContain('hunter2');
});

test('counts the Shoots that an Event has no room for', () => {
  expect(blockedBy(Array.from({ length: 23 }, (_, index) => `n/${index}`))).toMatch(/n\/19 and 3 more$/);
});
