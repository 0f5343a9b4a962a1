import { eventually, startControlPlane } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { adminOf, stage, testKind } from '../fixtures/harness.js';
import { reconcilerFor } from '../index.js';

const Widget = testKind('Widget');

let plane, admin;
beforeAll(async () => {
  plane = await startControlPlane();
  admin = await adminOf(plane, [Widget]);
});
afterAll(async () => {
  await admin?.close();
  await plane?.stop();
});

const transform = ({ metadata: { name }, spec }) => ({ metadata: { name }, spec: { size: spec.size } });
const other = { type: 'Other', status: 'True' };

async function reconciled(options) {
  const scene = await stage(plane, admin);
  const [widgets, key, specs] = [admin.client(Widget), scene.key('a'), []];
  const metadata = { ...key, finalizers: ['example.com/theirs'], annotations: { class: 'ours' } };
  await widgets.create({ metadata, spec: { size: 1, bulk: 'dropped' } });
  await widgets.patchStatus(key, { status: { conditions: [other] } });
  const reconcile = ({ spec }) => void specs.push(spec);
  await scene.start(reconcilerFor(Widget)({ watch: { transform }, conditions: [], reconcile, ...options }));
  await eventually(async () =>
    expect((await widgets.get(key)).status.conditions.at(-1)).toMatchObject({ type: 'Ready' }),
  );
  return { ...(await widgets.get(key)), specs };
}

it("keeps others' finalizers although a transform drops them", async () => {
  const { metadata } = await reconciled({ finalizer: 'example.com/ours', finalize() {} });
  expect(metadata.finalizers).toEqual(['example.com/theirs', 'example.com/ours']);
});

it("keeps others' conditions, and records the generation, although a transform drops them", async () => {
  const { status, specs } = await reconciled({});
  expect(status).toMatchObject({ observedGeneration: 1, conditions: [other, { type: 'Ready' }] });
  expect(specs).toEqual([{ size: 1 }]);
});

it('knows the class of an object although a transform drops it', async () => {
  const { specs } = await reconciled({ ofClass: { annotation: 'class', name: 'ours' } });
  expect(specs).toHaveLength(1);
});

it('refuses to write a status that it does not watch', () => {
  const options = { watch: { metadataOnly: true }, reconcile() {} };
  expect(() => reconcilerFor(Widget)(options)).toThrow('set "status": false');
  expect(reconcilerFor(Widget)({ ...options, status: false }).controller).toBe('widget');
});
