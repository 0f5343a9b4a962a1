import { informer, provide, token } from '@keelson/injection';
import { connect, KeelsonError, type Cluster, type Transport } from '@keelson/kube';
import {
  ConfigMap,
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  Secret,
  ValidatingWebhookConfiguration,
} from '@keelson/kube/kinds';
import { eventually, type ControlPlane } from '@keelson/testing';
import { converting, defaulting, mutating, validating, webhooks, type WebhookScope } from '@keelson/webhook';
import { BehaviorSubject, firstValueFrom, Subject } from 'rxjs';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import {
  freePort,
  freshNamespace,
  recordingLog,
  replica,
  startBalancer,
  type ReplicaOptions,
  useControlPlane,
} from '../support/index.js';
import { installCrd, widgetsOf } from './fixtures.js';

let plane: ControlPlane;
let cluster: Cluster;
const { Widget, V2, V3, crd } = widgetsOf('local.example.com');
const usesWebhooks = provide(token('user'), { inject: { webhooks }, create: () => undefined });

useControlPlane((started) => ({ plane, admin: cluster } = started));
beforeAll(async () => {
  await installCrd(plane, crd);
});

const local = (parts: Parameters<typeof replica>[1], options: ReplicaOptions = {}) =>
  replica('widgets', [parts, usesWebhooks], { kubeconfig: plane.kubeconfig, local: true, ...options });
const widgets = () => cluster.client(Widget);
const validations = () => cluster.client(ValidatingWebhookConfiguration);
const tooBig = validating(Widget, {
  validate: ({ spec }) => ((spec.size ?? 0) > 9 ? [{ path: 'spec.size', message: 'must be at most 9' }] : []),
});
/** Passes requests on, with each occurrence of one text in their bodies replaced. */
function rewriting(from: string, to: string): Transport {
  const real = connect({ kubeconfig: plane.kubeconfig });
  onTestFinished(() => real.close());
  return {
    server: real.server,
    watch: (request) => real.watch(request),
    close: () => real.close(),
    request: (request) => real.request({ ...request, body: request.body?.replaceAll(from, to) }),
  };
}

it('defaults from an informer, warns, and refuses with the path of the field', async () => {
  const namespace = await freshNamespace(plane);
  await cluster.client(ConfigMap).create({ metadata: { namespace, name: 'theme' }, data: { colour: 'teal' } });
  await local([
    tooBig,
    defaulting(Widget, {
      inject: { maps: informer(ConfigMap) },
      default(widget, { maps }, request) {
        widget.spec.colour ??= maps.get({ namespace: request.namespace, name: 'theme' })?.data?.['colour'];
      },
    }),
  ]);

  const made = await widgets().create({ metadata: { namespace, name: 'a' }, spec: { size: 1 } });
  expect(made.spec).toEqual({ size: 1, colour: 'teal' });
  const input = JSON.stringify({ ...made, metadata: { namespace, name: 'b' }, spec: { size: 10 } });
  await expect(plane.kubectl(['create', '-f', '-'], { input })).rejects.toThrow(
    'The Widget "b" is invalid: spec.size: must be at most 9',
  );
});

it('tells a handler about the request, and passes its warnings on', async () => {
  const namespace = await freshNamespace(plane);
  const seen: unknown[] = [];
  await local(
    validating(Widget, {
      operations: ['UPDATE', 'DELETE'],
      validate({ spec }, _, { operation, old, user, dryRun, name, resource, warn }) {
        seen.push([operation, old?.spec.size, spec.size, user.username, dryRun, name, resource.resource]);
        warn('sizes\nare old');
        return [];
      },
    }),
  );
  const { metadata } = await widgets().create({ metadata: { namespace, name: 'a' }, spec: { size: 1 } });

  await widgets().patch(metadata, { spec: { size: 2 } }, { dryRun: true });
  await expect(plane.kubectl(['delete', 'widget', 'a', '-n', namespace, '--warnings-as-errors'])).rejects.toThrow(
    'Warning: sizes are old',
  );

  expect(seen).toEqual([
    ['UPDATE', 1, 2, 'admin', true, 'a', 'widgets'],
    ['DELETE', 1, 1, 'admin', false, 'a', 'widgets'],
  ]);
});

it('fails only the request whose handler throws or hangs', async () => {
  const namespace = await freshNamespace(plane);
  let signal: AbortSignal | undefined;
  const { logged } = await local(
    validating(Widget, {
      timeoutSeconds: 3,
      async validate({ metadata: { name } }, _, request) {
        if (name === 'throws') throw new Error('private detail');
        if (name === 'explains') throw new KeelsonError('The directory is down.');
        if (name === 'hangs') await new Promise(() => (signal = request.signal));
        return [];
      },
    }),
  );
  const create = (name: string) => widgets().create({ metadata: { namespace, name }, spec: {} });

  const hanging = create('hangs').catch((error: Error) => error.message);
  await expect(create('throws')).rejects.toThrow('See its log');
  await expect(create('explains')).rejects.toThrow('The directory is down.');
  await create('fine');

  expect(await hanging).toContain('failed calling webhook');
  await expect.poll(() => signal?.aborted).toBe(true);
  expect(logged()).toContain('private detail');
});

it('intercepts only its scope, and never kube-system or its own namespace', async () => {
  const [inside, outside] = await Promise.all([freshNamespace(plane), freshNamespace(plane)]);
  const scope = new BehaviorSubject<WebhookScope>({
    kinds: [Widget],
    namespaces: [inside, 'kube-system', 'keelson-system'],
  });
  await local(
    mutating({ name: 'mark', scope: () => scope, admit: (object) => void (object.metadata.labels = { seen: 'yes' }) }),
  );
  const marked = async (namespace: string, kind: typeof ConfigMap | typeof V2 = V2) => {
    const client = cluster.client(kind as typeof ConfigMap);
    return 'labels' in (await client.create({ metadata: { namespace, name: 'a' } }, { dryRun: true })).metadata;
  };
  const namespaces = [inside, outside, 'kube-system', 'keelson-system'];
  const all = () => Promise.all(namespaces.map((namespace) => marked(namespace)));

  expect(await all()).toEqual([true, false, false, false]);
  expect(await marked(inside, ConfigMap)).toBe(false);

  scope.next({ kinds: [Widget, ConfigMap] });
  await expect.poll(all).toEqual([true, true, false, false]);
  expect(await marked(inside, ConfigMap)).toBe(true);
});

it('converts between any two versions, and gives the CRD back on exit', async () => {
  const namespace = await freshNamespace(plane);
  const { running } = await local(
    converting(
      Widget,
      {
        kind: V2,
        toHub: ({ spec }) => ({ spec: { size: spec.inches } }),
        fromHub: ({ spec }) => ({ spec: { inches: spec.size } }),
      },
      {
        kind: V3,
        toHub: ({ spec }) => ({ spec: { size: parseInt(spec.label) } }),
        fromHub: ({ spec }) => ({ spec: { label: `${spec.size} in` } }),
      },
    ),
  );
  const metadata = { namespace, name: 'a', labels: { kept: 'yes' } };
  await widgets().create({ metadata, spec: { size: 3 } });
  await expect.poll(async () => (await cluster.client(V2).get(metadata))?.spec).toEqual({ inches: 3 });

  await cluster.client(V2).patch(metadata, { spec: { inches: 4 } });

  expect(await cluster.client(V3).get(metadata)).toMatchObject({ metadata, spec: { label: '4 in' } });
  await running.stop();
  expect((await cluster.client(CustomResourceDefinition).get(crd.metadata))?.spec.conversion).toEqual({
    strategy: 'None',
  });
});

it('replaces what a killed run left, spares an installed configuration, and leaves nothing behind', async () => {
  const namespace = await freshNamespace(plane);
  const installed = await validations().create({ metadata: { name: 'widgets' } });
  const first = await local(tooBig);
  const registered = await validations().get({ name: 'widgets.local' });
  await first.running.stop();
  expect(await validations().get({ name: 'widgets.local' })).toBeUndefined();
  await validations().create({ ...registered, metadata: { ...registered?.metadata, resourceVersion: undefined } });

  const second = await local(tooBig);

  await widgets().create({ metadata: { namespace, name: 'small' }, spec: { size: 1 } });
  await expect(widgets().create({ metadata: { namespace, name: 'big' }, spec: { size: 10 } })).rejects.toThrow(
    'at most 9',
  );
  await second.running.stop();
  expect(await validations().list()).toEqual([installed]);
  expect(await cluster.client(Secret).list({ namespace: 'keelson-system' })).toEqual([]);
  await validations().delete(installed.metadata);
});

it('lets an earlier local run stand by, and take over when the later one ends', async () => {
  const first = await local(tooBig);
  const second = await local(tooBig);
  const url = async () => (await validations().get({ name: 'widgets.local' }))?.webhooks?.[1]?.clientConfig.url;
  expect(await url()).toContain(`:${second.port}/`);

  await second.running.stop();

  await expect.poll(url).toContain(`:${first.port}/`);
});

it('says so and runs without webhooks when the API server cannot reach it', async () => {
  const namespace = await freshNamespace(plane);
  const [webhookPort, closed] = [await freePort(), await freePort()];
  const transport = rewriting(`:${webhookPort}/`, `:${closed}/`);
  const parts = [tooBig, mutating({ name: 'm', scope: () => new BehaviorSubject({ kinds: [Widget] }), admit() {} })];

  const { running, logged } = await local(parts, { transport, webhookPort });

  expect(running.get(webhooks).active).toBe(false);
  expect(logged()).toMatch(/runs without webhooks.*connection refused/);
  expect([...(await validations().list()), ...(await cluster.client(MutatingWebhookConfiguration).list())]).toEqual([]);
  await running.get(webhooks).widen('m', { kinds: [ConfigMap] });
  await eventually(() => widgets().create({ metadata: { namespace, name: 'big' }, spec: { size: 10 } }));
});

it('holds admissions until what a handler injects has started', async () => {
  const namespace = await freshNamespace(plane);
  const release = new Subject<void>();
  const limits = token('limits', {
    create: () => ({ loaded: false }),
    start: (value) => firstValueFrom(release).then(() => void (value.loaded = true)),
  });
  const { log, text } = recordingLog();
  const slow = validating(Widget, {
    inject: { limits },
    validate: (_, given) => (given.limits.loaded ? [] : [{ path: 'spec', message: 'came too early' }]),
  });
  // A request has arrived once a logger is made for its object.
  const arrived = new Subject<void>();
  log.with = (fields) => {
    if (fields['kind'] === 'Widget') arrived.next();
    return log;
  };
  const starting = local(slow, { log });
  await expect.poll(text).toContain('The API server calls the webhooks');

  const creating = widgets().create({ metadata: { namespace, name: 'a' }, spec: {} });
  await firstValueFrom(arrived);
  release.next();

  await expect(creating).resolves.toMatchObject({ kind: 'Widget' });
  await starting;
});

it('names the port that is in use, and needs none without a webhook', async () => {
  const { port: webhookPort, close } = await startBalancer();
  onTestFinished(close);

  await expect(local(tooBig, { webhookPort })).rejects.toThrow(
    `Cannot serve webhooks on port ${webhookPort}: it is in use. Choose another with --webhook-port.`,
  );
  expect((await local([], { webhookPort })).running.get(webhooks).active).toBe(false);
});

it('refuses two webhooks of one name', async () => {
  await expect(local([tooBig, validating(Widget, { validate: () => [] })])).rejects.toThrow('a `name` of its own');
});
