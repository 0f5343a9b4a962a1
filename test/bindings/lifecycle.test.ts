import { GoogleCloudSQLBinding } from '@keelson/bindings';
import { CustomResourceDefinition, Deployment } from '@keelson/kube/kinds';
import { eventually } from '@keelson/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { custom, customKind } from './fixtures/custom-kinds.js';
import { binding, deployment, labelled, named } from './fixtures/objects.js';
import { hasProxy, World } from './fixtures/world.js';

let world: World;

beforeAll(async () => {
  world = await World.start({ controllers: ['deployment', 'clusterrole-aggregation'] });
});

afterAll(() => world?.stop());

it('writes nothing on a restart or a resync', async () => {
  const space = await world.space();
  const app = await world.installProgram();
  const first = await app.start();
  await space.create(deployment('orders'));
  await space.replicaSets('orders');
  await space.create(binding('db', named('orders')));
  await space.ready('db');
  await expect.poll(() => space.events()).toContain('Normal Bound: Bound Deployment orders');
  expect(await first.stop()).toBe(0);
  const before = (await space.requests()).length;

  const second = await app.start();
  // Each marker reads the same caches as the binding, and is queued after it.
  for (const marker of ['marker-1', 'marker-2']) {
    await space.create(binding(marker, labelled({ no: 'match' })));
    await space.ready(marker);
    await space.patch(GoogleCloudSQLBinding, 'db', { metadata: { annotations: { resync: marker } } });
  }
  await space.unbind('marker-1');
  await second.stop();

  const writes = (await space.requests()).slice(before).filter((request) => !/^(get|list|watch) /.test(request));
  expect(writes).toContain('patch googlecloudsqlbindings marker-2 status');
  expect(writes.filter((request) => !request.includes('marker'))).toEqual([]);
  expect(await space.replicaSets('orders')).toBe(2);
});

it('catches up with all that changed while it was down', async () => {
  const space = await world.space();
  const Gadget = customKind('Gadget');
  await world.install(Gadget);
  const app = await world.installProgram();
  const first = await app.start();
  const names = ['relabelled', 'abandoned', 'orphaned', 'forced', 'stripped', 'invalid'];
  const originals = await Promise.all(names.map((name) => space.create(deployment(name, { db: name }))));
  await space.create(custom('Gadget', 'successor'));
  for (const name of names) await space.create(binding(name, labelled({ db: name })));
  for (const name of names) await space.ready(name);
  await first.stop();
  await app.removeWebhooks();

  await eventually(() => space.patch(Deployment, 'relabelled', { metadata: { labels: { db: null } } }));
  await eventually(() =>
    space.kubectl(['replace'], binding('abandoned', named('successor', 'Gadget', 'example.com/v1'))),
  );
  await space.delete(GoogleCloudSQLBinding, 'orphaned');
  await space.delete(GoogleCloudSQLBinding, 'forced');
  await space.patch(GoogleCloudSQLBinding, 'forced', { metadata: { finalizers: null } });
  await space.patch(Deployment, 'stripped', { spec: { template: { spec: { initContainers: null } } } });
  await space.patch(GoogleCloudSQLBinding, 'invalid', { spec: { instance: 'a:b' } });
  await app.apply();
  const second = await app.start();
  // Its spec changed while no webhook could check the author.
  await space.ready('abandoned', { reason: 'NotReviewed' });
  await space.kubectl(['annotate', '--overwrite', 'gsqlb/abandoned', 'bindings.keelson.dev/reviewed=now']);

  for (const { metadata, spec } of originals.slice(0, 4)) {
    await expect.poll(async () => (await space.get(Deployment, metadata.name)).spec).toEqual(spec);
    expect(JSON.stringify(await space.get(Deployment, metadata.name))).not.toContain('keelson');
  }
  expect((await space.ready('abandoned')).subjectKinds).toEqual([{ apiVersion: 'example.com/v1', kind: 'Gadget' }]);
  expect(hasProxy(await space.get(Gadget, 'successor'))).toBe(true);
  await expect.poll(async () => hasProxy(await space.get(Deployment, 'stripped'))).toBe(true);

  await space.ready('invalid', { reason: 'InvalidSpec', message: expect.stringContaining('spec.instance: ') });
  expect(hasProxy(await space.patch(Deployment, 'invalid', { metadata: { labels: { edited: 'yes' } } }))).toBe(true);
  await space.unbind('invalid');
  expect(hasProxy(await space.get(Deployment, 'invalid'))).toBe(false);

  await world.plane.kubectl(['delete', 'crd', Gadget.crd.metadata.name]);
  await space.unbind('abandoned');
  await second.stop();
});

it('unbinds through another version when the one that a subject names is no longer served', async () => {
  const space = await world.space();
  const Widget = customKind('Widget');
  await world.install(Widget);
  const app = await world.installProgram();
  const controller = await app.start();
  const original = await space.create(custom('Widget', 'orders'));
  await space.create(binding('db', named('orders', 'Widget', 'example.com/v1')));
  await space.ready('db');

  const [v1] = Widget.crd.spec.versions;
  const versions = [
    { ...v1, served: false, storage: false },
    { ...v1, name: 'v2' },
  ];
  await world.cluster.client(CustomResourceDefinition).patch(Widget.crd.metadata, { spec: { versions } });
  await eventually(() => expect(space.get(Widget, 'orders')).rejects.toThrow('There is no Widget orders.'));
  const Successor = await eventually(() =>
    world.cluster.discovery.find({ apiVersion: 'example.com/v2', kind: 'Widget' }),
  );
  await eventually(async () =>
    expect((await space.get(GoogleCloudSQLBinding, 'db')).status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Ready', status: 'False', message: expect.stringContaining('does not serve') }),
    ),
  );
  expect(hasProxy(await space.get(Successor, 'orders'))).toBe(true);

  await space.unbind('db');
  expect((await space.get(Successor, 'orders')).spec).toEqual(original.spec);
  await controller.stop();
});

it("lands a user's kind and ours in one admission, and leaves a disabled kind alone", async () => {
  const space = await world.space();
  const app = await world.installProgram('test/bindings/fixtures/two-kinds.ts');
  const controller = await app.start();
  const greeting = { ...custom('GreetingBinding', 'hello'), spec: { subject: labelled({}), greeting: 'hello' } };
  await space.create(greeting);
  await space.create(binding('db', labelled({})));
  await space.ready('db');
  await space.kubectl(['wait', '--for=condition=Ready', 'greetingbinding/hello']);

  const env = expect.arrayContaining([{ name: 'GREETING', value: 'hello' }]);
  const created = await space.create(deployment('orders'));
  expect([hasProxy(created), created.spec.template.spec.containers[0].env]).toEqual([true, env]);
  expect(await space.replicaSets('orders')).toBe(1);
  await controller.stop();

  const partial = await app.start({ args: ['--disable-controllers=greetingbinding'] });
  await space.unbind('db');
  const left = await space.get(Deployment, 'orders');
  expect([hasProxy(left), left.spec.template.spec.containers[0].env]).toEqual([false, env]);
  await partial.stop();
});
