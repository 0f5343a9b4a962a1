import { Cluster, connect, defineKind, KindNotServedError } from '@keelson/kube';
import * as kinds from '@keelson/kube/kinds';
import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { startControlPlane } from '../control-plane/control-plane.js';
import { eventually } from '../eventually.js';
import { builtinSchema } from './builtin-schema.js';
import { mergeDifferences } from './fixtures/merging.js';
import { play, scripts } from './fixtures/operations.js';
import { defaulted, edits, samples } from './fixtures/samples.js';
import { deploymentSpec, Gadget, Widget } from './fixtures/widget.js';
import { events, MERGE, pathOf, send } from './fixtures/wire.js';
import { MemoryServer } from './index.js';

const { ConfigMap, CustomResourceDefinition, Deployment, Namespace, Secret } = kinds;
// With this seed no write is a no-op between two managers, whose order on a real server depends on the time.
const { KEELSON_DIFFERENTIAL_RUNS: runs = 40, KEELSON_DIFFERENTIAL_SEED: seed = 9 } = process.env;
const HOLD = ['keelson.dev/hold'];

let plane, real, minor;
let namespaces = 0;
const inMemory = () => new MemoryServer({ kinds: [Widget, Gadget] }).transport();

beforeAll(async () => {
  plane = await startControlPlane({ controllers: ['garbage-collector'] });
  real = connect({ env: {}, kubeconfig: plane.kubeconfig });
  const cluster = new Cluster({ transport: real });
  minor = Number((await cluster.discovery.version()).split('.')[1]);
  for (const kind of [Widget, Gadget]) await cluster.client(CustomResourceDefinition).create(kind.crd);
  // A kind's watch cache knows nothing of versions from before it was first used.
  for (const kind of [Widget, Gadget]) {
    const path = pathOf(kind, 'default', '?resourceVersion=1&resourceVersionMatch=NotOlderThan');
    await eventually(async () => expect((await real.request({ method: 'GET', path })).status).toBe(200));
  }
});
afterAll(async () => {
  await real?.close();
  await plane?.stop();
});

describe.each(['memory', 'real'])('the %s server', (which) => {
  let transport, cluster, namespace, maps, widgets, since;
  const key = (name) => ({ namespace, name });
  const meta = (name, more = {}) => ({ metadata: { namespace, name, ...more } });
  const ownedBy = (...owners) => ({
    ownerReferences: owners.map(({ apiVersion, kind, metadata: { name, uid } }) => ({
      apiVersion,
      kind,
      name,
      uid,
      blockOwnerDeletion: true,
    })),
  });
  const names = async (scope = {}) => (await maps.list({ namespace, ...scope })).map(({ metadata }) => metadata.name);
  const refuses = (promise, code, reason) => expect(promise).rejects.toMatchObject({ code, reason });
  const read = (rest, accept) =>
    send(transport, 'GET', pathOf(ConfigMap, namespace, rest), undefined, undefined, accept);
  const watch = (query, isLast) => events(transport, pathOf(ConfigMap, namespace, `?watch=true&${query}`), isLast);

  beforeEach(async () => {
    transport = which === 'real' ? real : inMemory();
    cluster = new Cluster({ transport });
    namespace = `test-${namespaces++}`;
    since = (await cluster.client(Namespace).create({ metadata: { name: namespace } })).metadata.resourceVersion;
    [maps, widgets] = [cluster.client(ConfigMap), cluster.client(Widget)];
  });

  it('says what it serves', async () => {
    expect(await cluster.discovery.version()).toMatch(/^v1\.\d+\./);
    expect(await cluster.discovery.find(Widget)).toMatchObject({
      plural: 'widgets',
      namespaced: true,
      status: { subresource: true },
    });
    expect(await cluster.discovery.find(Gadget)).toMatchObject({ status: { subresource: false } });
    await expect(cluster.discovery.find({ apiVersion: 'none.dev/v1', kind: 'None' })).rejects.toThrow(
      KindNotServedError,
    );
  });

  it('refuses a taken name, a stale version, a bad name and a missing namespace', async () => {
    const first = await maps.create(meta('a'));
    await refuses(maps.create(meta('a')), 409, 'AlreadyExists');
    await maps.update({ ...first, data: { a: '1' } });
    await refuses(maps.update({ ...first, data: { a: '2' } }), 409, 'Conflict');
    await refuses(
      maps.jsonPatch(key('a'), [
        { op: 'replace', path: '/metadata/resourceVersion', value: first.metadata.resourceVersion },
      ]),
      409,
      'Conflict',
    );
    await refuses(maps.create(meta('A')), 422, 'Invalid');
    await refuses(maps.create(meta('b', { labels: { a: 'not a value' } })), 422, 'Invalid');
    await refuses(maps.create(meta('b', { finalizers: ['bare'] })), 422, 'Invalid');
    await refuses(maps.create({ metadata: { namespace: 'nowhere', name: 'a' } }), 404, 'NotFound');
  });

  it('keeps the version when nothing changes, and stores nothing in a dry run', async () => {
    const first = await maps.create({ ...meta('a'), data: { a: '1' } });
    expect(await maps.update(first)).toEqual(first);
    expect((await maps.create(meta('', { generateName: 'b-' }), { dryRun: true })).metadata.name).toMatch(/^b-\w{5}$/);
    await maps.delete(key('a'), { dryRun: true });
    expect(await maps.list({ namespace })).toEqual([first]);
  });

  it('keeps spec and status apart, and counts generations', async () => {
    const made = await widgets.create({ ...meta('a'), spec: {}, status: { a: 'lost' } });
    expect(made).not.toHaveProperty('status');
    const reported = await widgets.updateStatus({ ...made, spec: { size: 5 }, status: { a: 'x' } });
    expect(reported).toMatchObject({ metadata: { generation: 1 }, spec: { size: 1 }, status: { a: 'x' } });
    const changed = await widgets.update({ ...reported, spec: { size: 2 }, status: {} });
    expect(changed).toMatchObject({ metadata: { generation: 2 }, spec: { size: 2 }, status: { a: 'x' } });
    expect(await cluster.client(defineKind({ ...Widget, version: 'v2' })).get(key('a'))).toEqual({
      ...changed,
      apiVersion: 'memory.keelson.dev/v2',
    });
  });

  it('prunes, defaults and validates by the CRD', async () => {
    expect((await widgets.create({ ...meta('a'), spec: { other: 1, colour: null, free: { a: 1 } } })).spec).toEqual({
      size: 1,
      free: { a: 1 },
    });
    const { causes } = await widgets
      .create({ ...meta('b'), spec: { size: 'big', colour: 'green', auth: {}, tags: ['x', 'x'] } })
      .catch((error) => error);
    expect(Object.fromEntries(causes.map(({ field, reason }) => [field, reason]))).toMatchObject({
      'spec.size': 'FieldValueTypeInvalid',
      'spec.colour': 'FieldValueNotSupported',
      'spec.auth.user': 'FieldValueRequired',
      'spec.tags[1]': 'FieldValueDuplicate',
    });
  });

  it('turns stringData into data, and guards an immutable Secret', async () => {
    const secrets = cluster.client(Secret);
    const { metadata: _metadata, ...made } = await secrets.create({
      ...meta('a'),
      stringData: { a: 'x' },
      immutable: true,
    });
    expect(made).toEqual({ apiVersion: 'v1', kind: 'Secret', type: 'Opaque', data: { a: 'eA==' }, immutable: true });
    await refuses(secrets.patch(key('a'), { stringData: { a: 'y' } }), 422, 'Invalid');
  });

  it('merges applies by key, reports conflicts, and removes what is no longer applied', async () => {
    const apply = async (fieldManager, env, force = false) => {
      const spec = deploymentSpec([{ name: 'app', image: 'app', env, ports: [{ containerPort: 80 }] }]);
      return (await cluster.client(Deployment).apply({ ...meta('a'), spec }, { fieldManager, force })).spec.template
        .spec.containers[0].env;
    };
    const [a, b, otherA] = [
      { name: 'A', value: '1' },
      { name: 'B', value: '2' },
      { name: 'A', value: '3' },
    ];
    await apply('ann', [a]);
    expect(await apply('bob', [b])).toEqual([a, b]);
    await expect(apply('bob', [otherA])).rejects.toMatchObject({
      code: 409,
      causes: [{ field: '.spec.template.spec.containers[name="app"].env[name="A"].value' }],
    });
    expect(await apply('bob', [otherA], true)).toEqual([otherA]);
  });

  it('lets an apply with an impossible version create, and never change', async () => {
    const object = { ...meta('a', { resourceVersion: '1' }), data: { a: '1' } };
    await maps.apply(object);
    await refuses(maps.apply(object), 409, 'Conflict');
    await refuses(maps.apply(meta('b', { uid: 'gone' })), 409, 'Conflict');
  });

  it('stores a custom object anew when the same empty labels are applied again', async () => {
    const version = async () => (await widgets.apply(meta('a', { labels: {} }))).metadata.resourceVersion;
    const first = await version();
    await expect.poll(version).not.toBe(first);
  });

  it('refuses an apply that empties a struct of a custom object', async () => {
    await widgets.apply({ ...meta('a'), spec: { nested: { a: 'x' } } });
    await refuses(widgets.apply({ ...meta('a'), spec: { nested: {} } }), 422, 'Invalid');
  });

  it('gives what an object without managers holds to an earlier one, at the first apply', async () => {
    await maps.create(meta('a', { finalizers: HOLD }));
    await maps.patch(key('a'), { metadata: { managedFields: [{}] } });
    await maps.delete(key('a'));
    const { managedFields } = (await maps.apply({ ...meta('a'), data: { a: '1' } })).metadata;
    const { fieldsV1 } = managedFields.find(({ manager }) => manager === 'before-first-apply');
    expect(Object.keys(fieldsV1['f:metadata'])).toEqual([
      'f:deletionGracePeriodSeconds',
      'f:deletionTimestamp',
      'f:finalizers',
    ]);
  });

  it("gives an atomic field to whoever adds to it, and lets a patch drop a manager's entry", async () => {
    const services = cluster.client(kinds.Service);
    const spec = { clusterIP: 'None', selector: { app: 'web' } };
    const owners = ({ metadata }) =>
      metadata.managedFields.filter(({ fieldsV1 }) => fieldsV1['f:spec']['f:selector']).map(({ manager }) => manager);
    await services.apply({ ...meta('a'), spec });
    const edited = await services.patch(key('a'), { spec: { selector: { a: 'b' } } }, { fieldManager: 'other' });
    expect(owners(edited)).toEqual(['other']);
    const value = edited.metadata.managedFields.filter(({ manager }) => manager !== 'other');
    const dropped = await services.jsonPatch(key('a'), [{ op: 'replace', path: '/metadata/managedFields', value }]);
    expect([owners(dropped), dropped.spec]).toEqual([[], edited.spec]);
  });

  it('holds an object until its finalizers are gone', async () => {
    await widgets.create(meta('a', { finalizers: HOLD }));
    await refuses(widgets.delete(key('a'), { preconditions: { uid: 'other' } }), 409, 'Conflict');
    await widgets.delete(key('a'));
    expect((await widgets.get(key('a'))).metadata).toMatchObject({
      generation: 2,
      deletionTimestamp: expect.any(String),
    });
    await refuses(widgets.patch(key('a'), { metadata: { finalizers: [...HOLD, 'keelson.dev/more'] } }), 422, 'Invalid');
    await widgets.patch(key('a'), { metadata: { finalizers: null } });
    expect(await widgets.get(key('a'))).toBeUndefined();
  });

  it('collects dependents once their last owner is gone', async () => {
    const [a, b] = [await maps.create(meta('a')), await maps.create(meta('b'))];
    await maps.create(meta('grandchild', ownedBy(await maps.create(meta('child', ownedBy(a))))));
    await maps.create(meta('shared', ownedBy(a, b)));
    await maps.delete(key('a'));
    await maps.create(meta('late', ownedBy(a)));
    await expect.poll(names).toEqual(['b', 'shared']);
    await expect.poll(async () => (await maps.get(key('shared'))).metadata).toMatchObject(ownedBy(b));
  });

  it('deletes dependents first in the foreground', async () => {
    await maps.create(meta('child', { ...ownedBy(await maps.create(meta('a'))), finalizers: HOLD }));
    await maps.delete(key('a'), { propagationPolicy: 'Foreground' });
    await expect.poll(async () => (await maps.get(key('child'))).metadata).toHaveProperty('deletionTimestamp');
    expect((await maps.get(key('a'))).metadata.finalizers).toEqual(['foregroundDeletion']);
    await maps.patch(key('child'), { metadata: { finalizers: null } });
    await expect.poll(names).toEqual([]);
  });

  it('orphans dependents', async () => {
    await maps.create(meta('child', ownedBy(await maps.create(meta('a')))));
    await maps.delete(key('a'), { propagationPolicy: 'Orphan' });
    await expect.poll(names).toEqual(['child']);
    expect((await maps.get(key('child'))).metadata).not.toHaveProperty('ownerReferences');
  });

  it('closes a namespace that is being deleted', async () => {
    await cluster.client(Namespace).patch({ name: namespace }, { metadata: { finalizers: HOLD } });
    await cluster.client(Namespace).delete({ name: namespace });
    await expect
      .poll(() => maps.create(meta('b'), { dryRun: true }).catch((error) => error))
      .toMatchObject({ code: 403, causes: [{ reason: 'NamespaceTerminating' }] });
    expect((await cluster.client(Namespace).get({ name: namespace })).status.phase).toBe('Terminating');
  });

  it('lists by field, as metadata, and in pages of one snapshot', async () => {
    for (const name of ['c', 'a', 'b']) await maps.create({ ...meta(name), data: { name } });
    expect(await names({ fields: { 'metadata.name': { not: 'b' } } })).toEqual(['a', 'c']);
    await refuses(names({ fields: { 'data.name': 'a' } }), 400, 'BadRequest');
    const { body: partial } = await read('', 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1');
    expect(partial.items[0]).toEqual({
      apiVersion: 'meta.k8s.io/v1',
      kind: 'PartialObjectMetadata',
      metadata: (await maps.get(key('a'))).metadata,
    });
    const { body: first } = await read('?limit=2');
    await maps.delete(key('c'));
    await maps.create(meta('d'));
    const { body: second } = await read(`?limit=2&continue=${first.metadata.continue}`);
    expect([first, second].map(({ items }) => items.map(({ data }) => data.name))).toEqual([['a', 'b'], ['c']]);
    expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
  });

  it('shows objects entering and leaving a watch', async () => {
    await maps.create(meta('a'));
    for (const labels of [{ on: '1' }, { on: '2' }, { on: null }]) await maps.patch(key('a'), { metadata: { labels } });
    const seen = await watch(`resourceVersion=${since}&labelSelector=on`, ({ type }) => type === 'DELETED');
    expect(seen.map(({ type, object }) => `${type} ${object.metadata.labels.on}`)).toEqual([
      'ADDED 1',
      'MODIFIED 2',
      'DELETED 2',
    ]);
    expect(seen[2].object.metadata.resourceVersion).toBe((await maps.get(key('a'))).metadata.resourceVersion);
  });

  it('ends a watch when its time is up, or its history is gone', async () => {
    expect(await watch('timeoutSeconds=1&resourceVersion=0')).toEqual([]);
    const seen = await events(transport, pathOf(Widget, namespace, '?watch=true&resourceVersion=1'));
    expect(seen).toMatchObject([{ type: 'ERROR', object: { code: 410, reason: 'Expired' } }]);
  });

  it('fills an informer and keeps it current', async () => {
    await maps.create(meta('a'));
    const informer = cluster.informer(ConfigMap, { namespace });
    onTestFinished(() => informer.stop());
    await informer.start();
    await maps.create(meta('b'));
    await expect.poll(() => informer.list().map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
  });
});

describe('both servers', () => {
  const both = async (run) => {
    const namespace = `test-${namespaces++}`;
    return [await run(inMemory(), namespace), await run(real, namespace)];
  };

  it('give the same answers to random operations', { timeout: Number(runs) * 3000 }, async () => {
    const agree = fc.asyncProperty(scripts, async (script) => {
      const [ours, theirs] = await both((transport, namespace) => play(transport, namespace, script));
      expect(ours).toEqual(theirs);
    });
    await fc.assert(agree, { seed: Number(seed), numRuns: Number(runs) });
  });

  it.each(samples)('treat a $kind.kind alike', async ({ kind, content, change }) => {
    const [ours, theirs] = await both(async (transport, name) => {
      const call = async (method, rest, body, type) => {
        const reply = await send(transport, method, pathOf(kind, 'default', rest), body, type);
        // Pods have had a generation since 1.33.
        return [reply.status, reply.body.kind, kind === kinds.Pod && minor < 33 ? 0 : reply.body.metadata.generation];
      };
      const object = { metadata: { name }, ...content };
      return {
        updateOfNothing: await call('PUT', `/${name}?dryRun=All`, object),
        bareFinalizer: await call('POST', '?dryRun=All', { ...object, metadata: { name, finalizers: ['bare'] } }),
        oddName: await call('POST', '?dryRun=All', { ...object, metadata: { name: 'a:b' } }),
        create: await call('POST', '', object),
        noVersion: await call('PATCH', `/${name}`, { metadata: { resourceVersion: null } }, MERGE),
        label: await call('PATCH', `/${name}`, { metadata: { labels: { a: 'x' } } }, MERGE),
        annotate: await call('PATCH', `/${name}`, { metadata: { annotations: { a: 'x' } } }, MERGE),
        change: await call('PATCH', `/${name}`, change, MERGE),
        delete: await call('DELETE', `/${name}`, { propagationPolicy: 'Background' }),
      };
    });
    expect(ours).toEqual(theirs);
  });

  it.each(defaulted)('fill in the same defaults for a $kind.kind', async ({ kind, spec, unmodelled = [] }) => {
    const [ours, theirs] = await both(async (transport, name) => {
      const { body } = await send(transport, 'POST', pathOf(kind, 'default', '?dryRun=All'), {
        metadata: { name },
        spec,
      });
      return JSON.parse(
        JSON.stringify(body.spec, (key, value) =>
          unmodelled.includes(key) || key === 'creationTimestamp' ? undefined : value,
        ),
      );
    });
    expect(ours).toEqual(theirs);
  });

  it.each(edits)('answer $change to a $kind.kind alike', async ({ kind, content, change, status }) => {
    const [ours, theirs] = await both(async (transport, name) => {
      await send(transport, 'POST', pathOf(kind, 'default'), { metadata: { name: `${name}-edit` }, ...content });
      const reply = await send(transport, 'PATCH', pathOf(kind, 'default', `/${name}-edit?dryRun=All`), change, MERGE);
      await send(transport, 'DELETE', pathOf(kind, 'default', `/${name}-edit`), { propagationPolicy: 'Background' });
      return [reply.status, reply.body.details?.causes?.[0].field];
    });
    expect(ours).toEqual(theirs);
    expect(ours[0]).toBe(status);
  });

  it.each([Deployment, kinds.StatefulSet])('scale a $kind alike', async (kind) => {
    const [ours, theirs] = await both(async (transport, name) => {
      const call = async (method, rest, body, type) => {
        const reply = await send(transport, method, pathOf(kind, 'default', rest), body, type);
        return reply.status < 300
          ? [reply.body.kind, reply.body.spec.replicas, reply.body.status.selector, reply.body.metadata.generation]
          : reply.status;
      };
      const scale = (change) => call('PATCH', `/${name}/scale`, change, MERGE);
      return {
        ofNothing: await call('GET', `/${name}/scale`),
        create: await call('POST', '', { metadata: { name }, spec: deploymentSpec() }),
        read: await call('GET', `/${name}/scale`),
        up: await scale({ spec: { replicas: 3 } }),
        negative: await scale({ spec: { replicas: -1 } }),
        stale: await scale({ metadata: { resourceVersion: '1' }, spec: { replicas: 2 } }),
        zero: await scale({ spec: { replicas: 0 } }),
        object: await call('GET', `/${name}`),
      };
    });
    expect(ours).toEqual(theirs);
  });

  it('evict alike, by the status of a disruption budget', async () => {
    const [ours, theirs] = await both(async (transport, namespace) => {
      const cluster = new Cluster({ transport });
      const [pods, budgets] = [kinds.Pod, kinds.PodDisruptionBudget].map((kind) => cluster.client(kind));
      const { selector, template } = deploymentSpec();
      await cluster.client(Namespace).create({ metadata: { name: namespace } });
      for (const name of ['a', 'b', 'pending']) {
        await pods.create({ metadata: { namespace, name, ...template.metadata }, spec: template.spec });
        if (name !== 'pending')
          await pods.patchStatus(
            { namespace, name },
            { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
          );
      }
      const key = { namespace, name: 'web' };
      await budgets.create({ metadata: key, spec: { selector, minAvailable: 1 } });
      await budgets.patchStatus(key, {
        status: { observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2 },
      });
      const answers = [];
      for (const name of ['a', 'b', 'pending', 'none']) {
        const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name } };
        answers.push(
          (await send(transport, 'POST', pathOf(kinds.Pod, namespace, `/${name}/eviction`), eviction)).status,
        );
      }
      const { disruptionsAllowed, disruptedPods } = (await budgets.get(key)).status;
      return [
        answers,
        disruptionsAllowed,
        Object.keys(disruptedPods),
        (await pods.list({ namespace })).map(({ metadata }) => metadata.name),
      ];
    });
    expect(ours).toEqual(theirs);
    expect(ours[0]).toEqual([201, 429, 201, 404]);
  });

  it('merge the lists and maps of built-in kinds alike', async () => {
    const documents = new Map();
    const differences = [];
    for (const { group, version, apiVersion, kind } of Object.values(kinds)) {
      if (kind === 'SubjectAccessReview') continue;
      const path = `/openapi/v3/${group ? 'apis' : 'api'}/${apiVersion}`;
      if (!documents.has(path)) documents.set(path, (await send(real, 'GET', path)).body.components.schemas);
      const schemas = documents.get(path);
      const published = Object.values(schemas).find((schema) =>
        schema['x-kubernetes-group-version-kind']?.some((each) => each.kind === kind && each.version === version),
      );
      differences.push(...mergeDifferences(published, schemas, builtinSchema(kind), kind));
    }
    const changedSince = /^Ingress.*service\.port /;
    expect(differences.filter((text) => minor >= 34 || !changedSince.test(text))).toEqual([]);
  });
});
