import { once } from 'node:events';
import { createServer } from 'node:http';
import { ManualClock } from '@keelson/testing';
import { expect, onTestFinished, test } from 'vitest';
import { probe, PROBE_TIMEOUT_MS } from './probe.js';

const { signal } = new AbortController();

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/shop/orders`;
}

test('a probe gives up on a receiver that never answers', async () => {
  const clock = new ManualClock();
  const url = await serve(() => clock.advance(PROBE_TIMEOUT_MS));
  expect(await probe(url, clock, signal)).toBe(`${url} did not answer the probe within 3 s.`);
});

test('a probe follows no redirect, and leaves no timer', async () => {
  const clock = new ManualClock();
  const url = await serve((request, reply) =>
    reply.writeHead(request.url === '/ok' ? 200 : 302, { location: '/ok' }).end(),
  );
  expect(await probe(url, clock, signal)).toBe(`${url} answered the probe with 302.`);
  expect(clock.pending).toBe(0);
});

test('a probe reports a broken connection', async () => {
  const url = await serve((request) => request.socket.destroy());
  expect(await probe(url, new ManualClock(), signal)).toContain(`Cannot probe ${url}: `);
});
