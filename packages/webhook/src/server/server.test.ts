import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { RootLogger } from '@keelson/injection';
import { ManualClock } from '@keelson/testing';
import { firstValueFrom, Subject } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { review, type Judge } from '../admission.js';
import { DAY_MS, issue } from '../certificates/issue.js';
import { WebhookServer } from './server.js';

const MIB = 1024 * 1024;
const whole = { uid: 'u', operation: 'CREATE', kind: {}, resource: {}, userInfo: {}, object: { metadata: {} } };
const reviewOf = (changes: object = {}) =>
  JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: { ...whole, ...changes } });

async function serve(judge: Judge = () => ({ allowed: true })) {
  const clock = new ManualClock();
  const issued = await issue(['127.0.0.1'], Date.now(), DAY_MS);
  const server = new WebhookServer(clock, new RootLogger({ level: 'error' }));
  server.route('/hook', { timeoutMs: 60_000, answer: (body, call) => review(body, call, judge) });
  const port = await server.listen(issued, 0, '127.0.0.1');
  onTestFinished(() => server.close());
  async function post(body: string, { headers, ...options }: RequestOptions = {}, unfinished = false) {
    const sent = request({
      host: '127.0.0.1',
      port,
      ca: issued.ca,
      method: 'POST',
      path: '/hook?timeout=10s',
      headers: { 'content-type': 'application/json', ...(headers as object) },
      ...options,
    });
    if (unfinished) sent.write(body);
    else sent.end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return { status: response.statusCode, connection: response.headers.connection, body: await text(response) };
  }
  return { server, clock, post };
}

it.each([
  { title: 'another method', status: 405, body: '', options: { method: 'GET' } },
  { title: 'another path', status: 404, options: { path: '/hook/below' } },
  { title: 'another content type', status: 415, options: { headers: { 'content-type': 'application/jsonl' } } },
  { title: 'broken JSON', status: 400, body: '{"password": hunter2' },
  { title: 'null', status: 400, body: 'null' },
  { title: 'another version', status: 400, body: reviewOf().replace('/v1', '/v1beta1') },
  { title: 'a review without a uid', status: 400, body: reviewOf({ uid: undefined }) },
  { title: 'a review without an object', status: 400, body: reviewOf({ object: null }) },
  { title: 'an update without the old object', status: 400, body: reviewOf({ operation: 'UPDATE' }) },
  {
    title: 'a declared size over 8 MiB',
    status: 413,
    options: { headers: { 'content-length': 8 * MIB + 1 } },
    open: true,
  },
  { title: 'a stream that passes 8 MiB', status: 413, body: ' '.repeat(8 * MIB + 1), open: true },
])('answers $title with $status, and goes on', async ({ status, body = reviewOf(), options, open }) => {
  const { post } = await serve();

  const answer = await post(body, options, open);

  expect(answer.status).toBe(status);
  expect(answer.body).not.toContain('hunter2');
  expect(JSON.parse((await post(reviewOf())).body)).toMatchObject({ response: { uid: 'u', allowed: true } });
});

it('takes a body of exactly 8 MiB, and a charset', async () => {
  const { post } = await serve();
  const headers = { 'content-type': 'application/json; charset=utf-8' };

  expect((await post(reviewOf().padEnd(8 * MIB), { headers })).status).toBe(200);
});

it('refuses TLS 1.2, also after its certificate has changed', async () => {
  const { post, server } = await serve();
  await expect(post(reviewOf(), { maxVersion: 'TLSv1.2' })).rejects.toThrow('protocol version');

  server.present(await issue(['127.0.0.1'], Date.now(), DAY_MS));

  await expect(post(reviewOf(), { maxVersion: 'TLSv1.2' })).rejects.toThrow('protocol version');
});

it('lingers when it stops, and finishes the requests that it has begun', async () => {
  const [entered, release] = [new Subject<void>(), new Subject<void>()];
  const { post, server, clock } = await serve(async (_, { name }) => {
    entered.next();
    if (name === 'slow') await firstValueFrom(release);
    return { allowed: true };
  });
  const slow = post(reviewOf({ name: 'slow' }));
  await firstValueFrom(entered);

  const closing = server.close(3000);
  expect(await post(reviewOf())).toMatchObject({ status: 200, connection: 'close' });
  await clock.advanceAsync(3000);
  await expect(post(reviewOf())).rejects.toThrow('ECONNREFUSED');
  release.next();

  expect((await slow).status).toBe(200);
  await closing;
  expect(clock.pending).toBe(0);
});
