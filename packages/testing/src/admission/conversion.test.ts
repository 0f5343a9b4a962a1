import { defineKind } from '@keelson/kube';
import { reconcilerFor } from '@keelson/reconciler';
import { converting } from '@keelson/webhook';
import { expect, it } from 'vitest';
import { Widget } from '../memory/fixtures/widget.js';
import { simulate } from '../simulation/index.js';
import { objectOf, runRow, updated } from '../table/index.js';

const names = { group: Widget.group, kind: 'Widget', plural: 'widgets', namespaced: true };
const [Bare, NewWidget] = ['v1', 'v2'].map((version) => defineKind({ ...names, version }));
const same = ({ spec }) => ({ spec });
const conversion = converting(Widget, { kind: NewWidget, toHub: same, fromHub: same });
const programOf = (kind) => [
  reconcilerFor(kind)({ finalizer: 'example.com/keep', reconcile() {}, finalize() {} }),
  conversion,
];
const metadata = { namespace: 'default', name: 'a' };
const want = {
  changes: [updated(Widget, { metadata: { ...metadata, finalizers: ['example.com/keep'] } })],
  events: [{ reason: 'FinalizerUpdate' }],
};
const widget = objectOf(Widget, { metadata });

it('runs a row of a program that converts', () => runRow(programOf(Widget), { objects: [widget], want }));

it('simulates a program that converts', async () => {
  const scenario = async ({ client, settle }) => {
    await client(Widget).create(widget);
    await settle();
    await client(Widget).delete(metadata);
  };

  expect(await simulate({ controllers: programOf(Widget), seeds: 20, scenario })).toMatchObject({ runs: 20 });
});

it('converts an object that was written in another version', async () => {
  const doubling = converting(Widget, {
    kind: NewWidget,
    toHub: ({ spec }) => ({ spec: { size: spec.size * 2 } }),
    fromHub: ({ spec }) => ({ spec: { size: spec.size / 2 } }),
  });
  const sizes = new Set();
  const controller = reconcilerFor(Widget)({ reconcile: ({ spec }) => void sizes.add(spec.size) });
  const scenario = async ({ client }) => {
    await client(NewWidget).create({ metadata, spec: { size: 3 } });
    expect((await client(NewWidget).get(metadata)).spec.size).toBe(3);
  };

  await simulate({ controllers: [controller, doubling], seeds: 4, scenario });
  expect([...sizes]).toEqual([6]);
});

it('asks for the CRD of a converted kind that has none, and takes it from the objects', async () => {
  await expect(runRow(programOf(Bare), { kinds: [Bare], objects: [widget], want })).rejects.toThrow(
    'converts widgets.memory.keelson.dev, whose CustomResourceDefinition is unknown',
  );

  await runRow(programOf(Bare), { objects: [Widget.crd, widget], want });
});
