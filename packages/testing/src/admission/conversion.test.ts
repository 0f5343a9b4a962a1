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

it('fails on an object that would have to be converted', async () => {
  const message = 'does not model the conversion webhook of Widget';
  const other = objectOf(NewWidget, { metadata });
  const scenario = async ({ client }) => void (await client(NewWidget).create(other));

  await expect(runRow(programOf(Widget), { objects: [other], want })).rejects.toThrow(message);
  await expect(simulate({ controllers: programOf(Widget), scenario })).rejects.toThrow(message);
});

it('asks for the CRD of a converted kind that has none, and takes it from the objects', async () => {
  await expect(runRow(programOf(Bare), { kinds: [Bare], objects: [widget], want })).rejects.toThrow(
    'converts widgets.memory.keelson.dev, whose CustomResourceDefinition is unknown',
  );

  await runRow(programOf(Bare), { objects: [Widget.crd, widget], want });
});
