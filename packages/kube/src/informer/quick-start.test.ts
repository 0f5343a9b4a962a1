import { expect, it, onTestFinished } from 'vitest';
import { item, line, page, scripted } from '../fixtures/scripted.js';
import { ConfigMap, Lease } from '../kinds.js';

/** Starts an informer, and returns its attempt at a streaming list. */
async function begin({ cluster, next }, kind = ConfigMap) {
  const informer = cluster.informer(kind);
  onTestFinished(() => informer.stop());
  informer.start().catch(() => {});
  return { informer, stream: await next() };
}

async function firstList(world, kind = ConfigMap) {
  const { informer, stream } = await begin(world, kind);
  await stream.reply({}, 422);
  return { informer, list: await world.next() };
}

async function write({ cluster, next }, kind) {
  const created = cluster.client(kind).create({ metadata: { namespace: 'ns', name: 'a' } });
  await (await next()).reply(item('a', 1));
  await created;
}

it('takes the first list from the watch cache, follows its pages, and relists consistently', async () => {
  const world = scripted({ quickStart: true });
  await write(world, Lease);
  const { informer, list } = await firstList(world);
  expect(list.query).toEqual({ limit: '500', resourceVersion: '0' });
  await list.reply(page(5, [item('a', 1)], 'more'));
  const second = await world.next();
  expect(second.query).toEqual({ limit: '500', continue: 'more' });
  await second.reply(page(5, [item('b', 2)]));
  expect(informer.size).toBe(2);
  await (await world.next()).reply({}, 410);
  expect((await world.next()).query).toEqual({ limit: '500' });
});

it('lists consistently after a write', async () => {
  const world = scripted({ quickStart: true });
  await write(world, ConfigMap);
  expect((await firstList(world)).list.query).toEqual({ limit: '500' });
});

it('lists Leases consistently', async () => {
  expect((await firstList(scripted({ quickStart: true }), Lease)).list.query).toEqual({ limit: '500' });
});

it('lists consistently after a stream that gave some objects', async () => {
  const world = scripted({ quickStart: true });
  await (await begin(world)).stream.reply(line('ADDED', item('a', 9)));
  expect((await world.next()).query).toEqual({ limit: '500' });
});

it('lists consistently after a first list that broke off', async () => {
  const world = scripted({ quickStart: true });
  await (await firstList(world)).list.reply('{"metadata":{},"items":[');
  await (await world.next()).reply({}, 422);
  expect((await world.next()).query).toEqual({ limit: '500' });
});
