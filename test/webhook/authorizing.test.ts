import { writeFile } from 'node:fs/promises';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { clock, Container, logger, Plan, provide, settings, token, transport } from '@keelson/injection';
import { page, program } from '@keelson/runtime';
import { eventually, ManualClock } from '@keelson/testing';
import { authorizing, validating, webhookOptions } from '@keelson/webhook';
import { ConfigMap } from '@keelson/kube/kinds';
import { expect, it, onTestFinished } from 'vitest';
import { webhookActivity } from '../../packages/diagnostics/src/metrics/webhook-activity.js';
import { observingWebhooks } from '../../packages/diagnostics/src/webhook-observer.js';
import { deriveManifests } from '../../packages/cli/src/manifests/derive.js';
import { outlineOf } from '../../packages/runtime/src/outline.js';
import { loopbackCertificate } from '../../packages/testing/src/faults/certificate.js';
import { authorizerFiles, post } from '../support/authorizer.js';
import { freePort, recordingLog } from '../support/index.js';

const V1 = 'authorization.k8s.io/v1';
const resourceAttributes = { verb: 'get', resource: 'pods' };
const sar = (spec = {}, apiVersion = V1) => ({
  apiVersion,
  kind: 'SubjectAccessReview',
  spec: { resourceAttributes, ...spec },
});
const byName = ({ user }) => ({ decision: user || 'allow', reason: 'because' });

async function serve(options = {}, given = {}, local = false) {
  const files = await authorizerFiles();
  const [port, time] = [await freePort(), new ManualClock()];
  const container = new Container(
    new Plan(
      [authorizing({ path: '/authorize', authorize: byName, ...options })],
      [
        provide(settings, { value: { program: 'gate', systemNamespace: 'gate', webhookPort: port, local } }),
        provide(webhookOptions, {
          value: { host: '127.0.0.1', certDir: files.folder, clientCa: files.clientCa, ...given },
        }),
        provide(logger, { value: recordingLog().log }),
        provide(clock, { value: time }),
        observingWebhooks,
        provide(transport, { value: { server: 'https://127.0.0.1', close: async () => {} } }),
      ],
    ),
  );
  onTestFinished(() => container.stop());
  const ask = (body = sar(), tls = files.client) =>
    post(`https://127.0.0.1:${port}/authorize`, body, { ca: files.ca, ...tls });
  return { ask, files, time, container, started: container.start() };
}

it('answers each decision, and fails so that the failure policy decides', async () => {
  const { ask, started } = await serve({
    authorize: (review) => (review.uid ? Promise.reject(new Error('hunter2')) : byName(review)),
  });
  await started;
  const status = async (user) => JSON.parse((await ask(sar({ user }))).body).status;

  expect(await status('allow')).toEqual({ allowed: true, reason: 'because' });
  expect(await status('deny')).toEqual({ allowed: false, denied: true, reason: 'because' });
  expect(await status('no opinion')).toEqual({ allowed: false, reason: 'because' });
  expect(await ask(sar({ uid: 'u' }))).toMatchObject({ status: 500, body: 'The webhook failed. See its log.' });
});

it('reads both versions, and answers in the one that was asked', async () => {
  const seen = [];
  const { ask, started } = await serve({ authorize: (review) => (seen.push(review), { decision: 'allow' }) });
  await started;

  const old = await ask(sar({ group: ['a'], groups: ['b'] }, `${V1}beta1`));
  await ask(
    sar({
      group: ['a'],
      groups: ['b'],
      extra: { x: ['y'] },
      resourceAttributes: null,
      nonResourceAttributes: { path: '/' },
    }),
  );

  expect(JSON.parse(old.body)).toEqual({
    apiVersion: `${V1}beta1`,
    kind: 'SubjectAccessReview',
    status: { allowed: true },
  });
  expect(seen).toMatchObject([
    { user: '', groups: ['a'], resourceAttributes: { verb: 'get', group: '', name: '' } },
    { groups: ['b'], extra: { x: ['y'] }, nonResourceAttributes: { verb: '', path: '/' } },
  ]);
});

it('refuses reviews that are malformed', async () => {
  const { ask, started } = await serve();
  await started;
  const specs = [
    { groups: 'admins' },
    { user: 1 },
    { extra: { a: 'b' } },
    { resourceAttributes: { name: ['a'] } },
    { resourceAttributes: { labelSelector: { requirements: 'a=b' } } },
    { resourceAttributes: { fieldSelector: { requirements: [{ key: 'a', values: 'b' }] } } },
    { resourceAttributes: undefined },
    { nonResourceAttributes: {} },
  ];
  for (const body of [
    null,
    sar({}, 'v2'),
    { ...sar(), kind: 'Pod' },
    { ...sar(), spec: 1 },
    ...specs.map((spec) => sar(spec)),
  ]) {
    expect(await ask(body)).toMatchObject({ status: 400, body: expect.stringContaining('SubjectAccessReview') });
  }
});

function slowCache() {
  let fill;
  const filled = new Promise((resolve) => (fill = resolve));
  const cache = token('cache', {
    value: { full: false },
    start: (value) => filled.then(() => void (value.full = true)),
  });
  const authorize = (_, given) => ({ decision: 'allow', reason: `full: ${given.cache.full}` });
  return { fill, options: { inject: { cache }, authorize } };
}

it('can give no opinion until its caches are full', async () => {
  const { fill, options } = slowCache();
  const { ask, started } = await serve({ ...options, whileStarting: 'no opinion' });

  const early = await eventually(() => ask()).finally(fill);
  await started;

  expect(JSON.parse(early.body).status).toEqual({ allowed: false, reason: expect.stringContaining('caches') });
  expect((await ask()).body).toContain('full: true');
});

it('otherwise holds a request until then', async () => {
  const { fill, options } = slowCache();
  const { ask, container } = await serve(options);

  const answer = eventually(() => ask());
  await eventually(() => expect(container.get(webhookActivity).inFlight.get('/authorize')).toBe(1)).finally(fill);

  expect((await answer).body).toContain('full: true');
});

it('answers only a certificate from its client CA, in a resumed session too', async () => {
  const { ask, started, files } = await serve();
  await started;

  for (const [tls, status] of [
    [{}, 401],
    [await loopbackCertificate(), 401],
    [files.client, 200],
  ]) {
    const agent = new Agent({ keepAlive: false });
    expect(await ask(sar(), { ...tls, agent })).toMatchObject({ status, resumed: false });
    expect(await ask(sar(), { ...tls, agent })).toMatchObject({ status, resumed: true });
  }
});

it('follows its client CA, and keeps the last good one', async () => {
  const { ask, started, files, time } = await serve();
  await started;
  const [next, agent] = [await loopbackCertificate(), new Agent({ keepAlive: true })];
  const status = async (tls) => (await ask(sar(), { ...tls, agent })).status;

  await writeFile(files.clientCa, '');
  await time.advanceAsync(10_000);
  await eventually(() => expect(time.pending).toBe(2));
  expect([await status(files.client), await status({})]).toEqual([200, 401]);
  expect(await status(next)).toBe(401);

  await writeFile(files.clientCa, `\uFEFF# Renewed\r\n${next.cert.replaceAll('\n', '\r\n')}`);
  await eventually(async () => {
    await time.advanceAsync(10_000);
    expect([await status(files.client), await status(next)]).toEqual([401, 200]);
  });
});

it.each([
  { given: { certDir: undefined }, message: 'Give --webhook-cert-dir' },
  { given: { certDir: '/nonexistent' }, message: 'needs tls.crt and its tls.key' },
  { given: { clientCa: undefined }, message: 'Give --webhook-client-ca' },
  { given: { clientCa: '/nonexistent/ca.crt' }, message: 'Cannot use the client CA in /nonexistent/ca.crt' },
  { given: { clientCa: join(import.meta.dirname, 'fixtures.ts') }, message: 'it holds no certificate' },
])('does not start with $given', async ({ given, message }) => {
  await expect((await serve({}, given)).started).rejects.toThrow(message);
});

it('checks callers under --local too, if it is given a CA', async () => {
  const { ask, started } = await serve({}, {}, true);
  await started;
  expect((await ask(sar(), {})).status).toBe(401);
});

it.each(['', 'a', '/a/', '/a?b', '/../a'])('refuses the path %j', (path) => {
  expect(() => authorizing({ path, authorize: byName })).toThrow('cannot be the path');
  expect(() => page({ path, render: () => '' })).toThrow('cannot be the path');
});

function manifests(args, more = []) {
  const app = program('gate', [authorizing({ path: '/a', authorize: byName }), more]);
  const objects = deriveManifests(outlineOf(app, args), { image: 'gate', args }).program;
  return { objects, pod: objects.find(({ kind }) => kind === 'Deployment').spec.template.spec };
}

it('is installed with a Service and its files, and no right to Secrets', () => {
  const { objects, pod } = manifests(['--webhook-cert-dir=/tls', '--webhook-client-ca=/clients/ca.pem']);

  expect(objects.filter(({ kind }) => /^Service$|Webhook/.test(kind))).toMatchObject([{ metadata: { name: 'gate' } }]);
  expect(JSON.stringify(objects)).not.toContain('"secrets"');
  expect(pod.containers[0].volumeMounts).toMatchObject([{ mountPath: '/tls' }, { mountPath: '/clients' }]);
  expect(pod.volumes).toMatchObject([
    { secret: { secretName: 'gate-tls' } },
    { configMap: { name: 'gate-client-ca', items: [{ key: 'ca.crt', path: 'ca.pem' }] } },
  ]);
});

it('shares its Service with admission, and a folder with the client CA', () => {
  const admission = validating(ConfigMap, { validate: () => [] });
  const { objects, pod } = manifests(['--webhook-cert-dir=/tls/', '--webhook-client-ca=/tls/clients.crt'], admission);

  expect(objects.filter(({ kind }) => kind === 'Service').map(({ metadata }) => metadata.name)).toEqual([
    'gate',
    'gate-startup',
  ]);
  expect(pod.volumes).toHaveLength(1);
});

it.each([
  [[], 'Give --webhook-cert-dir'],
  [['--webhook-cert-dir=/tls'], 'Give --webhook-client-ca'],
  [['--webhook-cert-dir=/tls', '--webhook-client-ca=ca.crt'], 'needs a folder to mount'],
])('gets no manifests with the flags %j', (args, message) => {
  expect(() => manifests(args)).toThrow(message);
});
