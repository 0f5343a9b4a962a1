import { randomUUID } from 'node:crypto';
import { ManualClock, startControlPlane, startFaultProxy } from '@keelson/testing';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { failure, GET, open, textOf } from './fixtures/setup.js';

const MAPS = '/api/v1/namespaces/default/configmaps';
let plane;

beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane?.stop());

async function setUp(options = {}) {
  const proxy = await startFaultProxy(plane, options);
  onTestFinished(() => proxy.stop());
  const [clock, name] = [new ManualClock(), randomUUID()];
  return {
    proxy,
    clock,
    name,
    transport: open({ kubeconfig: proxy.kubeconfig, clock }),
    create: { method: 'POST', path: MAPS, body: JSON.stringify({ metadata: { name } }) },
    watch: { method: 'GET', path: `${MAPS}?watch=1&resourceVersion=0&fieldSelector=metadata.name=${name}` },
  };
}

describe.each([{ http2: true }, { http2: false }])('a frozen connection, with HTTP/2: $http2', (options) => {
  it('fails all its watches within 45 s, and the next one works', async () => {
    const { proxy, clock, transport, name, create, watch } = await setUp(options);
    const watches = await Promise.all([transport.watch(watch), transport.watch(watch)]);
    proxy.freeze();
    clock.advance(45_000);
    for (const { body } of watches) await expect(textOf(body)).rejects.toThrow('sent nothing for 35 s');

    const { body } = await transport.watch(watch);
    await transport.request(create);
    expect(String((await body[Symbol.asyncIterator]().next()).value)).toContain(name);
  });

  it('fails a write within 45 s, however long it lay idle, and is not used again', async () => {
    const { proxy, clock, transport, create } = await setUp(options);
    await Promise.all(Array.from({ length: 4 }, () => transport.request(GET)));
    proxy.freeze();
    clock.advance(9000);
    let sent = false;
    const error = failure(transport.request({ ...create, beforeSend: () => (sent = true) }));
    await expect.poll(() => sent).toBe(true);
    clock.advance(36_000);

    expect(await error).toMatchObject({ name: 'ConnectionError', maybeSent: true });
    expect((await transport.request(create)).status).toBe(201);
  });

  it('is gone from the idle pool after 9 s', async () => {
    const { proxy, clock, transport, create } = await setUp(options);
    await Promise.all(Array.from({ length: 4 }, () => transport.request(GET)));
    proxy.freeze();
    clock.advance(9001);
    expect((await transport.request(create)).status).toBe(201);
  });
});

it('leaves a healthy quiet watch alone', async () => {
  const { clock, name, create, watch } = await setUp();
  const transport = open({ kubeconfig: plane.kubeconfig, clock });
  const { body } = await transport.watch(watch);
  for (let second = 0; second < 300; second++) {
    clock.advance(1000);
    // A round trip on another connection gives the answer to a PING real time to arrive.
    await transport.request(GET);
  }
  await transport.request(create);
  expect(String((await body[Symbol.asyncIterator]().next()).value)).toContain(name);
});

it('has the server end a quiet HTTP/1.1 watch before it seems dead', async () => {
  const { proxy, clock, watch } = await setUp({ http2: false });
  const { body } = await open({ kubeconfig: proxy.kubeconfig, clock, timeouts: { silenceMs: 2000 } }).watch(watch);
  expect(await textOf(body)).toBe('');
});

it.each(['before-reply', 'mid-body'])('never repeats a write that is reset %s', async (reset) => {
  const { proxy, transport, name, create } = await setUp();
  await transport.request(GET);
  void proxy.once({ method: 'POST' }, { reset });

  expect(await failure(transport.request(create))).toMatchObject({ name: 'ConnectionError', maybeSent: true });
  expect((await transport.request({ method: 'GET', path: `${MAPS}/${name}` })).status).toBe(200);
  expect(proxy.requests.filter(({ method }) => method === 'POST')).toHaveLength(1);
});

it('knows that a write was not sent while the server is away, and carries on when it is back', async () => {
  const { create, watch } = await setUp();
  const transport = open({ kubeconfig: plane.kubeconfig });
  const broken = failure(textOf((await transport.watch(watch)).body));
  await plane.stopApiServer();
  expect((await broken).message).toContain('Lost contact with the API server');
  expect(await failure(transport.request(create))).toMatchObject({
    maybeSent: false,
    message: expect.stringContaining('refused'),
  });

  await plane.startApiServer();
  expect((await transport.request(create)).status).toBe(201);
});
