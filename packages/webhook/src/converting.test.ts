import { Container, Plan, provide } from '@keelson/injection';
import { defineKind } from '@keelson/kube';
import { expect, it, onTestFinished } from 'vitest';
import { converting } from './index.js';
import { webhookHost } from './tokens.js';

const names = { group: 'example.com', kind: 'Cache', plural: 'caches', namespaced: true };
const [Hub, Old] = ['v1', 'v1alpha1'].map((version) => defineKind({ ...names, version }));
const metadata = { name: 'a', labels: { team: 'x' }, annotations: { note: 'y' } };

async function metadataAfter(toHub) {
  let route;
  const host = { conversions: [], called: new Set(), server: { route: (_, added) => (route = added) } };
  const part = converting(Hub, { kind: Old, toHub, fromHub: () => ({}) });
  const container = new Container(new Plan(part, [provide(webhookHost, { value: host })]));
  onTestFinished(() => container.stop());
  await container.start();
  const objects = [{ apiVersion: Old.apiVersion, kind: Old.kind, metadata }];
  const request = { uid: '1', desiredAPIVersion: Hub.apiVersion, objects };
  const { response } = route.answer({ apiVersion: 'apiextensions.k8s.io/v1', request }, {});
  return response.convertedObjects[0].metadata;
}

it.each([
  ['nothing', undefined, {}],
  ['only annotations', { annotations: { ms: '5' } }, { annotations: { ms: '5' } }],
  ['only labels', { labels: {} }, { labels: {} }],
  ['a name', { name: 'b' }, {}],
])('keeps the other metadata when a conversion returns %s', async (_, returned, changed) => {
  expect(await metadataAfter(() => ({ metadata: returned }))).toEqual({ ...metadata, ...changed });
});

it('lets a conversion delete the annotations', async () => {
  const without = (object) => (delete object.metadata.annotations, object);
  expect(await metadataAfter(without)).toEqual({ name: 'a', labels: metadata.labels });
});
