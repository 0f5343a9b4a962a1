import { PassThrough } from 'node:stream';
import { clock as time, informerPool, provide, token } from '@keelson/injection';
import { program, start } from '@keelson/runtime';
import { eventually, ManualClock } from '@keelson/testing';
import { expect, it, onTestFinished } from 'vitest';
import { object, vertex } from './fixtures/garden.js';
import { graphTimings, resourceGraph } from './index.js';

const shoot = (resourceVersion, spec) => object('Shoot', 'dev/s', { metadata: { uid: 's', resourceVersion }, spec });
const resourceOf = (path) => path.split('?')[0].split('/').at(-1);
const answer = (status, body) => ({ status, headers: {}, body });

/** A garden with one Shoot, and without the API groups that are optional. */
function garden() {
  let shoots = new PassThrough();
  let away = false;
  const absent = (path) => /^\/apis\/(security|operations|seedmanagement)\./.test(path);
  const transport = {
    server: 'memory',
    request({ path }) {
      if (away) return Promise.resolve(answer(403, Buffer.alloc(0)));
      const items = resourceOf(path) === 'shoots' ? [shoot('1', { seedName: 'a' })] : [];
      const list = { metadata: { resourceVersion: '1' }, items };
      return Promise.resolve(answer(absent(path) ? 404 : 200, Buffer.from(JSON.stringify(list))));
    },
    watch({ path, signal }) {
      if (away) return Promise.resolve(answer(403, new PassThrough().end()));
      if (absent(path)) return Promise.resolve(answer(404, new PassThrough().end()));
      if (path.includes('sendInitialEvents')) return Promise.resolve(answer(400, new PassThrough().end()));
      const body = resourceOf(path) === 'shoots' ? shoots : new PassThrough();
      signal.addEventListener('abort', () => body.end());
      return Promise.resolve(answer(200, body));
    },
    close: () => Promise.resolve(),
  };
  return {
    transport,
    send: (type, one) => shoots.write(`${JSON.stringify({ type, object: one })}\n`),
    /** Ends the watch of Shoots, and refuses every request until the returned function is called. */
    cutOff: () => {
      away = true;
      shoots.end();
      shoots = new PassThrough();
      return () => (away = false);
    },
  };
}

it('is synced only while it follows the informers, and grants nothing for an object that it cannot read', async () => {
  const { transport, send } = garden();
  const [updates, errors] = [[], []];
  const log = { with: () => log, debug() {}, info() {}, warn() {}, error: (_text, { key }) => errors.push(key) };
  const syncedAtFirst = token('synced at first');
  const app = program('graph', [
    provide(syncedAtFirst, { inject: { graph: resourceGraph }, create: ({ graph }) => graph.synced }),
    provide(graphTimings, { value: { update: (kind) => updates.push(kind), pathCheck() {} } }),
  ]);
  const running = await start(app, { transport, disableHa: true, log });
  onTestFinished(() => running.stop());
  const graph = running.get(resourceGraph);
  const seeds = () => ['a', 'b'].filter((seed) => graph.reaches(vertex('ShootState:dev/s'), seed));
  expect([running.get(syncedAtFirst), graph.synced, seeds(), updates]).toEqual([false, true, ['a'], ['Shoot']]);

  send('MODIFIED', shoot('2', { seedName: 'b' }));
  await eventually(() => expect(seeds()).toEqual(['b']));
  send('MODIFIED', shoot('3', { seedName: 'a', resources: { not: 'a list' } }));
  await eventually(() => expect(seeds()).toEqual([]));
  expect(errors).toEqual(['dev/s']);
  send('MODIFIED', shoot('4', { seedName: 'a' }));
  await eventually(() => expect(seeds()).toEqual(['a']));
  send('DELETED', shoot('5', {}));
  await eventually(() => expect(graph.size).toBe(0));

  await running.stop();
  expect(graph.synced).toBe(false);
});

it('is not synced once a watch has been lost for 30 s, until it is back', async () => {
  const { transport, cutOff } = garden();
  const clock = new ManualClock();
  const log = { with: () => log, debug() {}, info() {}, warn() {}, error() {} };
  const app = program('graph', [provide(token('user'), { inject: { graph: resourceGraph }, create() {} })]);
  const running = await start(app, { transport, disableHa: true, log, overrides: provide(time, { value: clock }) });
  onTestFinished(() => running.stop());
  const graph = running.get(resourceGraph);
  const lostAt = () => Math.min(...running.get(informerPool).all.map(({ status }) => status.since ?? Infinity));

  const restore = cutOff();
  await eventually(() => (clock.advance(100), expect(lostAt()).toBeLessThan(Infinity)));
  clock.advance(lostAt() + 29_990 - clock.monotonic());
  expect(graph.synced).toBe(true);
  clock.advance(20);
  expect(graph.synced).toBe(false);

  restore();
  await eventually(() => (clock.advance(5000), expect(graph.synced).toBe(true)));
});
