import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { connect as handshake } from 'node:tls';
import { informer, provide, token } from '@keelson/injection';
import { connect, type ApiResponse, type Clock, type Cluster, type Transport } from '@keelson/kube';
import { ConfigMap, MutatingWebhookConfiguration, Secret, ValidatingWebhookConfiguration } from '@keelson/kube/kinds';
import { eventually, type ControlPlane } from '@keelson/testing';
import { converting, defaulting, mutating, validating, webhooks, type WebhookScope } from '@keelson/webhook';
import { BehaviorSubject } from 'rxjs';
import { expect, it, onTestFinished } from 'vitest';
import { DAY_MS, issue } from '../../packages/webhook/src/certificates/issue.js';
import { NOTICES } from '../../packages/webhook/src/registration/notices.js';
import { encode } from '../../packages/webhook/src/certificates/secret-format.js';
import { OWN_TERMS } from '../../packages/webhook/src/registration/selector-terms.js';
import { freshNamespace, installParts, recordingLog, scratchFolder, useControlPlane } from '../support/index.js';
import { installCrd, SlowClock, widgetsOf } from './fixtures.js';

let plane: ControlPlane;
let cluster: Cluster;

useControlPlane((started) => ({ plane, admin: cluster } = started));

const validations = () => cluster.client(ValidatingWebhookConfiguration);
const mutations = () => cluster.client(MutatingWebhookConfiguration);
const fromBase64 = (text = '') => Buffer.from(text, 'base64').toString();
const bundleOf = async (name: string) =>
  fromBase64((await validations().get({ name }))?.webhooks?.[1]?.clientConfig.caBundle);

/** A program that paints widgets and refuses large ones. */
async function painter(name: string) {
  const { Widget, crd } = widgetsOf(`${name}.example.com`);
  const parts = [
    defaulting(Widget, { default: ({ spec }) => void (spec.colour ??= 'teal') }),
    validating(Widget, {
      validate: ({ spec }) => (spec.size === 99 ? [{ path: 'spec.size', message: 'is too large' }] : []),
    }),
  ];
  const [app] = await Promise.all([installParts(plane, name, parts), installCrd(plane, crd)]);
  const widgets = cluster.client(Widget);
  const admit = (size = 1) =>
    widgets.create({ metadata: { namespace: 'default', name: 'a' }, spec: { size } }, { dryRun: true });
  const secret = { namespace: app.namespace, name: `${name}-webhook` };
  const stored = async () => (await cluster.client(Secret).get(secret))?.data ?? {};
  return { ...app, widgets, admit, secret, stored, servername: `${name}.${app.namespace}.svc` };
}

/** The certificate that a replica serves. Rejects unless the CAs vouch for it. */
async function served(port: number, servername: string, ca: string) {
  const socket = handshake({ host: '127.0.0.1', port, servername, ca });
  await once(socket, 'secureConnect');
  const { fingerprint } = socket.getPeerCertificate();
  socket.destroy();
  return fingerprint;
}

/** Makes it seem that the API server's time is this clock's. */
function datedBy(clock: Clock, kubeconfig: string): Transport {
  const real = connect({ kubeconfig });
  onTestFinished(() => real.close());
  const dated = <Body>(response: ApiResponse<Body>) => {
    return { ...response, headers: { ...response.headers, date: new Date(clock.now()).toUTCString() } };
  };
  return {
    server: real.server,
    request: (request) => real.request(request).then(dated),
    watch: (request) => real.watch(request).then(dated),
    close: () => real.close(),
  };
}

it.each([
  { name: 'client', flags: [] },
  { name: 'server', flags: ['--server-side'] },
])('never fights a $name-side apply of its manifests', async ({ name, flags }) => {
  const app = await painter(name);
  await app.apply(flags);
  // With time stopped, the replicas do not replace the key of their paths.
  const clock = new SlowClock(Date.now());
  await Promise.all([app.start({ clock }), app.start({ clock })]);
  const both = () => Promise.all([validations().get({ name }), mutations().get({ name })]);
  const before = await both();

  await app.apply(flags);

  expect((await both()).map((one) => one?.webhooks)).toEqual(before.map((one) => one?.webhooks));
  expect((await app.admit()).spec.colour).toBe('teal');
  await expect(app.admit(99)).rejects.toMatchObject({ code: 422, causes: [{ field: 'spec.size' }] });
  expect((await both()).map((one) => one?.metadata.generation)).toEqual(before.map((one) => one?.metadata.generation));

  // The manifest of a later version drops a webhook.
  const later = app.objects.map((object) =>
    'webhooks' in object ? { ...object, webhooks: (object.webhooks as object[]).slice(0, 1) } : object,
  );
  await app.apply(flags, later);
  await eventually(() => app.admit(99));
});

it('is not ready until its manifests are applied and the API server calls it', async () => {
  const app = await painter('patient');
  const { log, text } = recordingLog();
  let ready = false;
  const starting = app.start({ log }).then(() => (ready = true));
  await expect.poll(text).toContain('There is no MutatingWebhookConfiguration patient. Apply the manifests');

  await app.apply(
    [],
    app.objects.filter(({ kind }) => kind !== 'Service'),
  );
  await expect.poll(async () => (await mutations().get({ name: 'patient' }))?.webhooks?.[1]?.rules).toBeDefined();
  await eventually(() => expect(app.admit()).rejects.toThrow('failed calling webhook'));
  expect(ready).toBe(false);

  await app.apply();
  await starting;
});

it('repairs its configuration and its Secret', async () => {
  const app = await painter('repairs');
  await app.apply();
  await app.start();
  const entry = async () => {
    const [probe, own] = (await validations().get({ name: 'repairs' }))?.webhooks ?? [];
    return [probe?.objectSelector, own];
  };
  const [before, data] = [await entry(), await app.stored()];

  await validations().jsonPatch({ name: 'repairs' }, [
    { op: 'remove', path: '/webhooks/1/clientConfig/caBundle' },
    { op: 'replace', path: '/webhooks/1/rules/0/resources', value: ['gadgets'] },
    { op: 'replace', path: '/webhooks/0/objectSelector/matchExpressions/0/values', value: ['no-one'] },
  ]);
  await expect.poll(entry).toEqual(before);
  await cluster.client(Secret).delete(app.secret);
  await expect.poll(app.stored).toEqual(data);
  await cluster.client(Secret).patch(app.secret, { data: { 'tls.key': btoa('rubbish') } });
  await expect.poll(app.stored).toEqual(data);
  expect(fromBase64(data['keelson-format'])).toBe('1');
});

it('leaves alone a Secret that it did not write', async () => {
  const app = await painter('stranger');
  await cluster.client(Secret).create({ metadata: app.secret, data: { password: btoa('x') } });

  await expect(app.start()).rejects.toThrow('holds data that this program did not write');
  expect(await app.stored()).toEqual({ password: btoa('x') });
});

it('lets finalizers and status be written while it is down, and nothing else', async () => {
  const app = await painter('down');
  await app.apply();
  const { running } = await app.start();
  const key = { namespace: 'default', name: 'a' };
  await app.widgets.create({ metadata: { ...key, finalizers: ['a.b/1', 'a.b/2'] }, spec: { size: 1 } });
  await running.stop();
  const patch = (metadata: object, spec?: object) => app.widgets.patch(key, { metadata, spec });
  const down = 'failed calling webhook';

  await patch({ finalizers: ['a.b/1', 'a.b/2', 'a.b/3'] });
  await patch({ finalizers: ['a.b/1', 'a.b/2'] });
  await expect(patch({ finalizers: ['a.b/1'], annotations: { touched: 'yes' } })).rejects.toThrow(down);
  await app.widgets.patchStatus(key, { status: { ready: true } } as object);
  await expect(patch({}, { size: 2 })).rejects.toThrow(down);
  await expect(patch({ annotations: { touched: 'yes' } })).rejects.toThrow(down);
  await expect(patch({ finalizers: ['a.b/1'] }, { size: 2 })).rejects.toThrow(down);
  await app.widgets.delete(key);
  await expect(patch({}, { size: 2 })).rejects.toThrow(down);
  await expect(patch({ finalizers: null }, { size: 2 })).rejects.toThrow(down);
  await patch({ finalizers: null, labels: { done: 'yes' } });

  expect(await app.widgets.get(key)).toBeUndefined();
});

it('rotates its certificate without failing an admission, with two replicas', async () => {
  // The API server judges certificates by the real time, so the test starts in the past.
  const clock = new SlowClock(Date.now() - 300 * DAY_MS);
  const app = await painter('rotates');
  await app.apply();
  const start = () => app.start({ clock, transport: datedBy(clock, app.kubeconfig) });
  const replicas = await Promise.all([start(), start()]);
  const first = await app.stored();
  const fingerprintOf = (cert?: string) => new X509Certificate(fromBase64(cert)).fingerprint;
  const serving = async () => {
    const ca = await bundleOf('rotates');
    return await Promise.all(replicas.map(({ port }) => served(port, app.servername, ca)));
  };
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  let admitted = 0;
  const traffic = (async () => {
    for (; !ended.signal.aborted; admitted++) await Promise.all([app.admit(), app.admit(), serving()]);
  })().catch((error: unknown) => error);
  const moreTraffic = (from = admitted) => expect.poll(() => admitted).toBeGreaterThan(from + 3);

  clock.advance(299 * DAY_MS);
  await expect.poll(async () => (await bundleOf('rotates')).match(/BEGIN/g)).toHaveLength(2);
  await moreTraffic();
  const staged = await app.stored();
  expect(await serving()).toEqual([first, first].map((data) => fingerprintOf(data['tls.crt'])));

  clock.advance(600_000);
  await expect.poll(serving).toEqual([staged, staged].map((data) => fingerprintOf(data['next.crt'])));
  await moreTraffic();
  ended.abort();
  expect(await traffic).toBeUndefined();
  app.service.cut();
  await eventually(app.admit);
  expect(Object.keys(await app.stored())).toEqual(['ca.crt', 'keelson-format', 'tls.crt', 'tls.key']);
});

it.each([
  { name: 'ahead', days: 400 },
  { name: 'behind', days: -400 },
])(
  'makes and keeps one valid certificate with replicas whose clocks are wrong, first $name',
  async ({ name, days }) => {
    const app = await painter(name);
    await app.apply();
    await app.start({ clock: new SlowClock(Date.now() + days * DAY_MS) });
    await app.admit();
    const first = await cluster.client(Secret).get(app.secret);

    await app.start({ clock: new SlowClock(Date.now() - days * DAY_MS) });
    await app.start();

    await app.admit();
    expect(await cluster.client(Secret).get(app.secret)).toEqual(first);
  },
);

it.each([
  { name: 'future', days: 400, as: 'current' },
  { name: 'past', days: -400, as: 'current' },
  { name: 'staged', days: 300, as: 'next' },
])('replaces a $name certificate that a replica with a wrong clock stored', async ({ name, days, as }) => {
  const app = await painter(name);
  await app.apply();
  const { port } = await app.start();
  const hosts = [app.servername, `${name}-startup.${app.namespace}.svc`];
  const wrong = await issue(hosts, Date.now() + days * DAY_MS, 365 * DAY_MS);
  const good = await app.stored();
  const current = { cert: fromBase64(good['tls.crt']), key: fromBase64(good['tls.key']) };
  const data = encode(
    as === 'next'
      ? { current, next: wrong, bundle: fromBase64(good['ca.crt']) + wrong.ca }
      : { current: wrong, bundle: wrong.ca },
  );
  const key = as === 'next' ? 'next.crt' : 'tls.crt';

  await cluster.client(Secret).patch(app.secret, { data });

  await expect.poll(async () => (await app.stored())[key]).not.toBe(data[key]);
  const { validFrom, validTo } = new X509Certificate(fromBase64((await app.stored())[key]));
  expect(Date.parse(validFrom)).toBeLessThan(Date.now());
  // A replica of an earlier release goes by its own clock, and replaces only what that shows to be near its end.
  expect(Date.parse(validTo)).toBeGreaterThan(Date.now() + (Math.max(days, 0) + 364) * DAY_MS);
  await eventually(async () => served(port, app.servername, await bundleOf(name)));
  app.service.cut();
  await eventually(app.admit);
});

const AKS_TERMS = [
  { key: 'control-plane', operator: 'NotIn', values: ['true'] },
  { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] },
];
const exists = (key: string) => ({ key, operator: 'Exists' });
const named = (operator: string, values: string[]) => ({ key: 'kubernetes.io/metadata.name', operator, values });

it('keeps the selector terms that others add, wherever they stand, while its own change', async () => {
  const scope = new BehaviorSubject<WebhookScope>({
    kinds: [ConfigMap],
    namespaces: ['one'],
    objectSelector: { matchExpressions: [{ key: 'old', operator: 'Exists' }] },
  });
  const app = await installParts(plane, 'terms', mutating({ name: 'mark', scope: () => scope, admit() {} }));
  await app.apply();
  const first = await app.start();
  const read = async () => (await mutations().get({ name: 'terms' }))!;
  const added = [...AKS_TERMS, named('NotIn', ['legacy'])];
  const edited = await eventually(async () => {
    const found = await read();
    for (const entry of found.webhooks ?? []) entry.namespaceSelector?.matchExpressions?.unshift(...added);
    for (const { objectSelector } of found.webhooks!.slice(1)) {
      objectSelector!.matchLabels = { managed: 'yes' };
      objectSelector!.matchExpressions?.push(exists('theirs'));
    }
    return await mutations().update(found);
  });

  // A replica that starts has looked at the configuration by the time that it is ready.
  await app.start();
  expect(await read()).toEqual(edited);

  await first.running.stop();
  scope.next({
    kinds: [ConfigMap],
    namespaces: ['two'],
    objectSelector: { matchExpressions: [{ key: 'new', operator: 'Exists' }] },
  });
  await expect
    .poll(async () => (await read()).webhooks?.[1])
    .toMatchObject({
      namespaceSelector: {
        matchExpressions: [named('NotIn', ['kube-system', app.namespace]), named('In', ['one', 'two']), ...added],
      },
      objectSelector: { matchLabels: { managed: 'yes' }, matchExpressions: [exists('new'), exists('theirs')] },
    });
});

it.each([
  { name: 'upgraded', recorded: false },
  { name: 'mixed', recorded: true },
])('removes the terms that an earlier release wrote to a configuration that is $name', async ({ name, recorded }) => {
  const app = await painter(name);
  await app.apply();
  await app.start();
  const selector = async () => (await validations().get({ name }))?.webhooks?.[1]?.namespaceSelector;

  await validations().jsonPatch({ name }, [
    { op: 'replace', path: '/webhooks/0/clientConfig/service/path', value: '/probe/1' },
    { op: 'replace', path: '/webhooks/1/namespaceSelector', value: { matchExpressions: [exists('former')] } },
    ...(!recorded ? [{ op: 'remove' as const, path: `/metadata/annotations/${OWN_TERMS.replace('/', '~1')}` }] : []),
  ]);

  await expect.poll(selector).toEqual({});
});

it('keeps the selector terms that were added before its first start, and names those that rule out the probe', async () => {
  const app = await painter('early');
  await app.apply();
  const select = (index: number, matchExpressions: object[]) =>
    validations().jsonPatch({ name: 'early' }, [
      { op: 'add', path: `/webhooks/${index}/namespaceSelector`, value: { matchExpressions } },
    ]);
  await select(1, AKS_TERMS);
  await select(0, [named('NotIn', [app.namespace])]);
  const { log, text } = recordingLog();
  const clock = new SlowClock(Date.now(), 9999);
  const starting = app.start({ log, clock });

  await expect.poll(() => (clock.advance(1000), text())).toContain(`rules out the namespace ${app.namespace}`);
  await select(0, []);
  await starting;

  // The private entry copies the public one.
  const { webhooks } = (await validations().get({ name: 'early' }))!;
  expect(webhooks!.filter(({ name }) => name.startsWith('widgets.'))).toMatchObject([
    { namespaceSelector: { matchExpressions: AKS_TERMS } },
    { namespaceSelector: { matchExpressions: AKS_TERMS } },
  ]);
});

it('serves certificate files, reloads them, and keeps the last good ones', async () => {
  const app = await painter('files');
  const hosts = [app.servername, `files-startup.${app.namespace}.svc`];
  const [one, two] = [await issue(hosts, Date.now(), DAY_MS), await issue(hosts, Date.now(), DAY_MS)];
  const certDir = await scratchFolder({ 'tls.crt': one.cert, 'tls.key': one.key, 'ca.crt': one.ca });
  const clock = new SlowClock(Date.now(), 9000);
  await app.apply();
  const { port, logged } = await app.start({ webhookCertDir: certDir, clock });
  await app.admit();

  await writeFile(`${certDir}/tls.crt`, two.cert);
  clock.advance(10_000);
  await expect.poll(logged).toContain('Cannot reload the webhook certificate');
  await served(port, app.servername, one.ca);

  await writeFile(`${certDir}/ca.crt`, two.ca.replaceAll('\n', '\r\n'));
  await writeFile(`${certDir}/tls.key`, two.key);
  await expect.poll(() => bundleOf('files')).toBe(two.ca + one.ca);
  await served(port, app.servername, one.ca);
  clock.advance(10_000);
  await eventually(() => served(port, app.servername, two.ca));
  expect(await app.stored()).toEqual({});
});

it('converts before the caches that need it have synced', async () => {
  const { Widget, V2, crd } = widgetsOf('converts.example.com');
  const cache = informer(V2);
  const parts = [
    provide(token('reader'), { inject: { cache }, create: () => undefined }),
    converting(Widget, {
      kind: V2,
      toHub: ({ spec }) => ({ spec: { size: spec.inches } }),
      fromHub: ({ spec }) => ({ spec: { inches: spec.size } }),
    }),
  ];
  const app = await installParts(plane, 'converts', parts);
  await installCrd(plane, {
    ...crd,
    spec: { ...crd.spec, conversion: app.conversions[crd.metadata.name] },
  } as typeof crd);
  await cluster.client(Widget).create({ metadata: { namespace: 'default', name: 'a' }, spec: { size: 7 } });
  await app.apply();

  const { running } = await app.start();

  expect(running.get(cache).list()).toMatchObject([{ spec: { inches: 7 } }]);
  await plane.kubectl(['delete', 'crd', crd.metadata.name]);
});

it('widens a scope from inside an admission, and narrows it only when no replica wants it', async () => {
  const { Widget, crd } = widgetsOf('scopes.example.com');
  const partsFor = (scope: BehaviorSubject<WebhookScope>) => [
    mutating({ name: 'mark', scope: () => scope, admit: (object) => ({ ...object, data: { marked: 'yes' } }) }),
    validating(Widget, {
      inject: { webhooks },
      sideEffects: 'NoneOnDryRun',
      async validate(_, given, { namespace = '' }) {
        await given.webhooks.widen('mark', { kinds: [ConfigMap], namespaces: [namespace] });
        return [];
      },
    }),
  ];
  const nothing = { kinds: [], namespaces: [] };
  const [ahead, behind] = [new BehaviorSubject<WebhookScope>(nothing), new BehaviorSubject<WebhookScope>(nothing)];
  const clock = new SlowClock(Date.now(), 9999);
  const [app] = await Promise.all([installParts(plane, 'scopes', partsFor(ahead)), installCrd(plane, crd)]);
  await app.apply(['--server-side']);
  await Promise.all([app.start({ clock }), app.start({ clock }, partsFor(behind))]);
  const marked = async (namespace: string) =>
    (await cluster.client(ConfigMap).create({ metadata: { namespace, name: 'a' } }, { dryRun: true })).data?.['marked'];

  const namespaces = await Promise.all(Array.from({ length: 12 }, () => freshNamespace(plane)));
  const outcomes = namespaces.map(async (namespace) => {
    await cluster.client(Widget).create({ metadata: { namespace, name: 'a' }, spec: {} });
    return await marked(namespace);
  });
  expect(await Promise.all(outcomes)).toEqual(namespaces.map(() => 'yes'));

  const [kept = '', dropped = ''] = namespaces;
  ahead.next({ kinds: [ConfigMap], namespaces: [kept] });
  await app.apply(['--server-side']);
  const listed = async () =>
    (await mutations().get({ name: 'scopes' }))?.webhooks?.[1]?.namespaceSelector?.matchExpressions?.[1]?.values;
  expect(await listed()).toEqual(namespaces.toSorted());
  await eventually(async () => {
    // Time waits for the replica that wants a namespace to take down the other's notice.
    expect((await mutations().get({ name: 'scopes' }))?.metadata.annotations?.[NOTICES] ?? '').not.toContain(kept);
    clock.advance(10_000);
    expect(await listed()).toEqual([kept]);
  });
  await expect.poll(() => marked(dropped)).toBeUndefined();
  expect(await marked(kept)).toBe('yes');
});
