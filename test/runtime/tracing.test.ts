import { client, token } from '@keelson/injection';
import { Cluster, ConnectionError } from '@keelson/kube';
import { ConfigMap, Deployment, Secret } from '@keelson/kube/kinds';
import { PermanentError, reconcilerFor } from '@keelson/reconciler';
import { planFor, program, start } from '@keelson/runtime';
import { eventually, ManualClock, MemoryServer } from '@keelson/testing';
import { validating } from '@keelson/webhook';
import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { MemoryWebhooks } from '../../packages/testing/src/admission/index.js';

const SECRET_PATH = '/api/v1/namespaces/{namespace}/secrets';
const namespace = 'default';
const named = (name, more = {}) => ({ metadata: { namespace, name }, ...more });
const idOf = (span) => span.spanContext().spanId;
const writer = client(Secret, { verbs: ['get', 'list', 'create', 'apply', 'delete'] });
const reader = client(Secret, { verbs: ['get'] });
const onMaps = (reconcile, more = {}) =>
  reconcilerFor(ConfigMap)({ name: 'maps', inject: { secrets: writer }, reconcile, ...more });
const onSecrets = () => reconcilerFor(Secret)({ name: 'secrets', reconcile() {} });

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

afterEach(() => {
  for (const api of [trace, context, propagation]) api.disable();
});

/** `around` stands between the program and the server. */
async function running(parts, { contextManager = false, register = true, around = (_, send) => send() } = {}) {
  const exporter = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  if (register) provider.register(contextManager ? {} : { contextManager: null });
  const lines = [];
  const logWith = (fields) => {
    const write = (message, more) => void lines.push({ message, ...fields, ...more });
    return { debug: write, info: write, warn: write, error: write, with: (more) => logWith({ ...fields, ...more }) };
  };
  const app = program('shop', parts);
  const server = new MemoryServer();
  const webhooks = new MemoryWebhooks(server, new ManualClock());
  webhooks.install(planFor(app, {}), { name: 'shop', systemNamespace: 'keelson-system' });
  const direct = server.transport();
  const requests = [];
  const transport = {
    server: 'https://admin:hunter2@cluster.test:6443',
    watch: (request) => direct.watch(request),
    close: () => direct.close(),
    request(request) {
      requests.push(request);
      return around(request, () => direct.request(request));
    },
  };
  const started = await start(app, {
    transport,
    log: logWith({}),
    disableHa: true,
    overrides: webhooks.endpoint().part,
  });
  onTestFinished(() => started.stop());
  const spans = () => exporter.getFinishedSpans();
  const user = new Cluster({ transport: server.transport('ann') });
  return {
    server,
    provider,
    lines,
    requests,
    spans,
    user,
    maps: user.client(ConfigMap),
    stop: () => started.stop(),
    childrenOf: (parent) => spans().filter((span) => span.parentSpanContext?.spanId === idOf(parent)),
    span: (name, object, nth = 0) =>
      eventually(() => {
        const ours = ({ attributes }) => !object || attributes['keelson.object.name'] === object;
        const found = spans().filter((span) => span.name === name && ours(span))[nth];
        if (!found)
          throw new Error(
            `No span ${name} among ${spans()
              .map((span) => span.name)
              .join(', ')}`,
          );
        return found;
      }),
  };
}

const told = (spans) =>
  JSON.stringify(spans.map(({ name, attributes, status, events }) => [name, attributes, status, events]));

describe('a run', () => {
  it('is a trace, with a child for each call of the author and of the shell', async () => {
    const t = await running(
      reconcilerFor(Deployment)({
        name: 'web',
        finalizer: 'example.com/web',
        inject: { secrets: writer, live: reader },
        async reconcile(_, { secrets, live }, { log }) {
          await live.get({ namespace, name: 'absent' });
          await secrets.list({ namespace });
          await secrets.create(named('made'));
          log.info('Done');
        },
        finalize() {},
      }),
    );
    const selector = { matchLabels: { app: 'web' } };
    const template = { metadata: { labels: { app: 'web' } }, spec: { containers: [{ name: 'web', image: 'web' }] } };
    await t.user.client(Deployment).create(named('web', { spec: { selector, template } }));

    const run = await t.span('reconcile web');

    expect(run.parentSpanContext).toBeUndefined();
    expect(run.status.code).toBe(SpanStatusCode.UNSET);
    expect(run.attributes).toMatchObject({
      'k8s.namespace.name': namespace,
      'k8s.deployment.name': 'web',
      'keelson.key': 'default/web',
      'keelson.run.causes': ['own'],
      'keelson.run.result': 'success',
    });
    const calls = t.childrenOf(run);
    expect(calls.map(({ name, kind, status }) => [name, kind, status.code])).toEqual(
      [
        'PATCH /apis/apps/v1/namespaces/{namespace}/deployments/{name}',
        `GET ${SECRET_PATH}/{name}`,
        `GET ${SECRET_PATH}`,
        `POST ${SECRET_PATH}`,
      ].map((name) => [name, SpanKind.CLIENT, SpanStatusCode.UNSET]),
    );
    expect(calls[3].attributes).toMatchObject({
      'http.request.method': 'POST',
      'http.response.status_code': 201,
      'url.full': 'https://cluster.test:6443/api/v1/namespaces/default/secrets',
      'server.address': 'cluster.test',
      'server.port': 6443,
    });
    const { traceId } = run.spanContext();
    expect(t.requests.flatMap(({ headers }) => headers?.traceparent ?? []).slice(0, 4)).toEqual(
      calls.map((call) => `00-${traceId}-${idOf(call)}-01`),
    );
    expect(t.lines).toContainEqual(expect.objectContaining({ message: 'Done', trace_id: traceId }));
    expect(JSON.stringify(t.server.list())).not.toContain(traceId);
  });

  it.each([false, true])('keeps its calls from a concurrent one (context manager: %s)', async (contextManager) => {
    const jobs = [];
    const both = gate();
    const t = await running(
      onMaps(async ({ metadata: { name } }, { secrets }) => {
        // The later run sends for both.
        if (jobs.push(() => secrets.apply(named(name))) === 2) both.open(Promise.all(jobs.map((job) => job())));
        await both.opened;
      }),
      { contextManager },
    );
    for (const name of ['a', 'b']) await t.maps.create(named(name));

    for (const name of ['a', 'b']) {
      const calls = t.childrenOf(await t.span('reconcile maps', name));
      expect(calls.map(({ attributes }) => attributes['keelson.object.name'])).toEqual([name]);
    }
  });

  it("holds the author's spans, and the calls of a service, when there is a context manager", async () => {
    const service = token('service', {
      inject: { live: reader },
      create:
        ({ live }) =>
        () =>
          live.get({ namespace, name: 'x' }),
    });
    const t = await running(
      onMaps(
        async (_, { secrets, look }) => {
          await look();
          await trace
            .getTracer('shop')
            .startActiveSpan('own', (span) => secrets.apply(named('made')).finally(() => span.end()));
        },
        { inject: { secrets: writer, look: service } },
      ),
      { contextManager: true },
    );
    await t.maps.create(named('a'));

    const [read, own] = t.childrenOf(await t.span('reconcile maps'));

    expect([read.name, own.name]).toEqual([`GET ${SECRET_PATH}/{name}`, 'own']);
    expect(t.childrenOf(own).map(({ name }) => name)).toEqual([`PATCH ${SECRET_PATH}/{name}`]);
  });

  it('tells of failures, without the values of Secrets', async () => {
    const t = await running(
      onMaps(async (_, { secrets }) => {
        const { data } = await secrets.get({ namespace, name: 'db' });
        await secrets.list({ namespace, selector: { matchLabels: { password: atob(data.password) } } });
        await secrets.create(named('db', { data })).catch(() => {});
        throw new PermanentError(`Cannot log in with ${atob(data.password)}`);
      }),
    );
    await t.user.client(Secret).create(named('db', { data: { password: btoa('swordfish') } }));
    await t.maps.create(named('a'));

    const run = await t.span('reconcile maps');

    expect(run.status).toEqual({ code: SpanStatusCode.ERROR, message: expect.stringContaining('Cannot log in') });
    expect(run.attributes).toMatchObject({ 'error.type': 'PermanentError', 'keelson.run.result': 'permanent' });
    expect(t.childrenOf(run)[2]).toMatchObject({
      status: { code: SpanStatusCode.ERROR },
      attributes: { 'error.type': '409' },
    });
    for (const secret of ['swordfish', btoa('swordfish'), 'hunter2']) expect(told(t.spans())).not.toContain(secret);
  });

  it('has a span for each try of a call', async () => {
    let lost = 0;
    const t = await running(
      onMaps((_, { secrets }) => secrets.get({ namespace, name: 'db' }).then(() => {})),
      {
        around: ({ path }, send) =>
          path.endsWith('/db') && lost++ === 0
            ? Promise.reject(new ConnectionError('lost', { maybeSent: true }))
            : send(),
      },
    );
    await t.maps.create(named('a'));

    const tries = t.childrenOf(await t.span('reconcile maps'));

    expect(tries.map(({ attributes }) => [attributes['error.type'], attributes['http.request.resend_count']])).toEqual([
      ['ConnectionError', undefined],
      [undefined, 1],
    ]);
  });
});

describe('links', () => {
  const linksOf = (span) => span.links.map((link) => link.context.spanId);

  it("lead to the writes that made and deleted an object, and nowhere for another's write", async () => {
    const t = await running([
      onMaps(({ metadata }, { secrets }) =>
        (metadata.name === 'make' ? secrets.apply(named('s')) : secrets.delete({ namespace, name: 's' })).then(
          () => {},
        ),
      ),
      onSecrets(),
    ]);
    await t.maps.create(named('make'));
    expect(linksOf(await t.span('reconcile secrets', 's'))).toEqual([
      idOf(await t.span(`PATCH ${SECRET_PATH}/{name}`)),
    ]);

    await t.user.client(Secret).patch({ namespace, name: 's' }, { metadata: { labels: { by: 'ann' } } });
    expect(linksOf(await t.span('reconcile secrets', 's', 1))).toEqual([]);

    await t.maps.create(named('delete'));
    expect(linksOf(await t.span('reconcile secrets', 's', 2))).toEqual([
      idOf(await t.span(`DELETE ${SECRET_PATH}/{name}`)),
    ]);
  });

  it('lead to a write whose reply comes after the run that it caused has ended', async () => {
    const reply = gate();
    const ran = [];
    const t = await running(
      [
        onMaps((_, { secrets }) => secrets.create({ metadata: { namespace, generateName: 'made-' } }).then(() => {})),
        reconcilerFor(Secret)({
          name: 'secrets',
          workers: 1,
          reconcile: ({ metadata }) => void ran.push(metadata.name),
        }),
      ],
      { around: ({ method }, send) => (method === 'POST' ? send().finally(() => reply.opened) : send()) },
    );
    await t.maps.create(named('a'));
    await expect.poll(() => ran).toHaveLength(1);
    await t.user.client(Secret).create(named('marker'));
    await expect.poll(() => ran).toHaveLength(2);

    reply.open();

    expect(linksOf(await t.span('reconcile secrets', ran[0]))).toEqual([idOf(await t.span(`POST ${SECRET_PATH}`))]);
    expect(linksOf(await t.span('reconcile secrets', 'marker'))).toEqual([]);
  });
});

describe('an admission', () => {
  it('has its calls as children, and a refusal is no error', async () => {
    const t = await running(
      validating(ConfigMap, {
        inject: { secrets: reader },
        validate: async (_, { secrets }) =>
          (await secrets.get({ namespace, name: 'permit' })) ? [] : [{ path: 'data', message: 'needs a permit' }],
      }),
    );
    await expect(t.maps.create(named('a'))).rejects.toThrow('needs a permit');

    const review = await t.span('POST /validate/configmaps');

    expect(review).toMatchObject({ kind: SpanKind.SERVER, status: { code: SpanStatusCode.UNSET } });
    expect(review.attributes).toMatchObject({
      'http.response.status_code': 200,
      'keelson.object.name': 'a',
      'keelson.admission.operation': 'CREATE',
      'keelson.admission.allowed': false,
    });
    expect(t.childrenOf(review).map(({ name }) => name)).toEqual([`GET ${SECRET_PATH}/{name}`]);
  });

  it('that throws is an error, without what it said', async () => {
    const t = await running(
      validating(Secret, { validate: ({ data }) => Promise.reject(new TypeError(data.password)) }),
    );
    const password = btoa('swordfish');
    await expect(t.user.client(Secret).create(named('db', { data: { password } }))).rejects.toThrow('failed calling');

    const review = await t.span('POST /validate/secrets');

    expect(review).toMatchObject({ status: { code: SpanStatusCode.ERROR }, attributes: { 'error.type': 'TypeError' } });
    expect(told([review])).not.toContain(password);
    expect(t.lines).toContainEqual(expect.objectContaining({ trace_id: review.spanContext().traceId }));
  });
});

it('sends no header and logs no trace id without a provider', async () => {
  const t = await running(
    onMaps((_, { secrets }, { log }) => secrets.apply(named('s')).then(() => log.info('Done'))),
    { register: false },
  );
  await t.maps.create(named('a'));
  await expect.poll(() => t.lines.map(({ message }) => message)).toContain('Done');

  expect(t.requests.filter(({ headers }) => headers)).toEqual([]);
  expect(t.lines.filter((line) => 'trace_id' in line)).toEqual([]);
});

it('stops in order though the exporter fails, and says so', async () => {
  const t = await running(onSecrets());
  vi.spyOn(t.provider, 'forceFlush').mockRejectedValue(new Error('no collector'));

  await t.stop();

  expect(t.lines).toContainEqual({ message: 'Cannot export the last spans', error: new Error('no collector') });
});

it('says so if the provider was registered with too old an API', async () => {
  const registry = Symbol.for('opentelemetry.js.api.1');
  vi.stubGlobal(registry, { version: '1.4.0', trace: {} });
  onTestFinished(() => void vi.unstubAllGlobals());

  const t = await running(onSecrets(), { register: false });

  expect(t.lines).toContainEqual({ message: expect.stringContaining('Nothing is traced'), version: '1.4.0' });
});
