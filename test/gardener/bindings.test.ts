import {
  CredentialsBinding,
  InternalSecret,
  Quota,
  SecretBinding,
  Shoot,
  WorkloadIdentity,
} from '../../packages/gardener/src/kinds/index.js';
import { informer, provide, token } from '@keelson/injection';
import { Cluster, connect, resourceName } from '@keelson/kube';
import { ConfigMap, CustomResourceDefinition, Lease, Secret } from '@keelson/kube/kinds';
import { eventually, startControlPlane, startFaultProxy } from '@keelson/testing';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { freshNamespace, install, replica, runBinary } from '../support/index.js';
import { finalizerOf, labelOf, OLD, Project, providerLabel } from './fixtures/bindings.js';
import { ControllerManager } from './fixtures/controller-manager.js';

const held = (kind, ...types) => [finalizerOf(kind), labelOf(kind), ...types.map(providerLabel)];
const HELD = held(SecretBinding);
const FOREIGN = 'example.com/keep';

let plane, cluster, app, proxy, first;
const project = async () => new Project(cluster, await freshNamespace(plane));
const start = (...args) => app.start({ kubeconfig: proxy.kubeconfig, args, keep: true });
const hasCrd = async (kind) => !!(await cluster.client(CustomResourceDefinition).get({ name: resourceName(kind) }));
const leases = () => cluster.client(Lease).list({ namespace: app.namespace });

async function runLocally(...kinds) {
  const inject = Object.fromEntries(kinds.map((kind) => [kind.kind, informer(kind, { optional: true })]));
  const watcher = provide(token('watcher'), { inject, create: () => undefined });
  const { running } = await replica('watcher', watcher, { kubeconfig: plane.kubeconfig, local: true });
  await running.stop();
}

beforeAll(async () => {
  plane = await startControlPlane({ audit: true });
  cluster = new Cluster({ transport: connect({ kubeconfig: plane.kubeconfig }), fieldManager: 'user' });
  app = await install(plane, 'keelson-gardener');
  await cluster
    .client(ConfigMap)
    .create({ metadata: { namespace: app.namespace, name: 'config-leader-election' }, data: { buckets: '2' } });
  proxy = await startFaultProxy({ ...plane, token: app.token });
  // No cache ever hears of an object of this name.
  proxy.always(
    { watch: true },
    { rewrite: (event) => (event.object?.metadata?.name === 'unseen' ? undefined : event) },
  );
});

afterAll(async () => {
  try {
    await app?.uninstall();
  } finally {
    await proxy?.stop();
    await cluster?.close();
    await plane?.stop();
  }
});

test('stand-ins come with --local, but not with the manifests, nor beside the real server', async () => {
  expect(await hasCrd(Shoot)).toBe(false);
  await runLocally({ ...ConfigMap, standIn: Quota.standIn }, Shoot);
  expect([await hasCrd(Shoot), await hasCrd(Quota)]).toEqual([false, false]);
  await runLocally(Shoot, SecretBinding, Quota);
  expect([await hasCrd(Shoot), await hasCrd(Quota)]).toEqual([true, true]);
});

test('without protection workers, says why a binding to a Secret of older Gardener cannot go', async () => {
  const p = await project();
  await Promise.all([
    p.create(Secret, 'key', {}, { finalizers: [OLD] }),
    p.bind('old', 'key', { finalizers: ['gardener'] }),
  ]);
  await p.delete(SecretBinding, 'old');
  const idle = await start('--protection-workers=0', '--disable-ha');
  try {
    const { message } = await p.told('old', 'CredentialsNotMarked', '--disable-controllers');
    expect(message).toMatch(new RegExp(`secret-protection .* Secret ${p.namespace}/key.*--protection-workers`));
    await p.patch(Secret, 'key', { metadata: { finalizers: null } });
    await p.gone(SecretBinding, 'old');
  } finally {
    await idle.stop();
  }
});

test("catches up with what happened while it was stopped, and with older Gardener's marks", async () => {
  const p = await project();
  const old = { finalizers: [OLD], labels: { [labelOf(SecretBinding)]: 'true', [providerLabel('gcp')]: 'true' } };
  await Promise.all([
    ...['stranded', 'used', 'doomed'].map((name) => p.create(Secret, name, {}, old)),
    ...['backup', 'unlabelled'].map((name) => p.create(Secret, name, {}, { finalizers: [OLD] })),
    p.create(Secret, 'unserved', {}, { finalizers: [finalizerOf(CredentialsBinding), finalizerOf(SecretBinding)] }),
    ...['used', 'doomed', 'unlabelled'].map((name) => p.bind(name, name, { type: 'aws', finalizers: ['gardener'] })),
    p.shoot('shoot', 'used', { type: 'azure' }),
  ]);
  await Promise.all([p.delete(SecretBinding, 'unlabelled'), p.delete(Secret, 'doomed')]);
  first = await start('--provider-type-workers=0', '--secretbinding-workers=3', '--workers=2');

  await p.marked(Secret, 'stranded', []);
  await p.marked(Secret, 'used', held(SecretBinding, 'aws'));
  await p.gone(SecretBinding, 'unlabelled');
  await p.marked(Secret, 'unlabelled', []);
  await p.marked(Secret, 'unserved', [finalizerOf(CredentialsBinding)]);
  await p.marked(Secret, 'doomed', [OLD, labelOf(SecretBinding), providerLabel('aws')]);
  await p.delete(SecretBinding, 'doomed');
  await p.gone(Secret, 'doomed');
  expect(await p.marks(Secret, 'backup')).toEqual([OLD]);

  const metrics = await (await fetch(`${first.url}/metrics`)).text();
  expect(metrics).toMatch(/max_concurrent_reconciles\{controller="secretbinding"\} 3/);
  expect(metrics).toMatch(/max_concurrent_reconciles\{controller="secret-protection"\} 2/);
  expect(metrics).toMatch(/adds\w*\{\w+="provider-type"[^}]*\} 0/);
  expect((await leases()).filter(({ metadata }) => metadata.name.includes('provider-type'))).toEqual([]);

  await Promise.all([start(), runLocally(CredentialsBinding, WorkloadIdentity, InternalSecret)]);
  await p.marked(Secret, 'used', held(SecretBinding, 'aws', 'azure'));
  await p.marked(Secret, 'unserved', []);
  await eventually(async () => {
    const own = (await leases()).filter(({ metadata }) => metadata.name.includes('.secret-protection.'));
    expect(new Set(own.flatMap(({ spec }) => spec.holderIdentity ?? [])).size).toBe(2);
  });
});

describe.concurrent('with two replicas', () => {
  test.each([SecretBinding, CredentialsBinding])('a $kind names its Shoots, and goes with the last', async (kind) => {
    const [p, vault] = await Promise.all([project(), project()]);
    await vault.create(Secret, 'key');
    await p.bind('binding', 'key', { kind, namespace: vault.namespace, type: 'aws', quotas: ['quota'] });
    await p.create(Quota, 'quota');
    await Promise.all([p.shoot('a', 'binding', { kind }), p.shoot('b', 'binding', { kind, finalizers: [FOREIGN] })]);
    await Promise.all([p.marked(kind, 'binding', ['gardener']), p.marked(Quota, 'quota', [labelOf(kind)])]);
    await vault.marked(Secret, 'key', held(kind, 'aws'));

    await Promise.all([vault.delete(Secret, 'key'), p.delete(kind, 'binding'), p.delete(Shoot, 'b')]);
    const event = await p.told('binding', 'ResourceReferenced', `: ${p.namespace}/a, ${p.namespace}/b`);
    expect(event).toMatchObject({ type: 'Warning', source: { component: `${kind.kind.toLowerCase()}-controller` } });
    await p.delete(Shoot, 'a');
    await p.told('binding', 'ResourceReferenced', `: ${p.namespace}/b`);
    expect(await vault.marks(Secret, 'key')).toEqual(held(kind, 'aws').toSorted());

    await p.patch(Shoot, 'b', { metadata: { finalizers: null } });
    await Promise.all([p.gone(kind, 'binding'), vault.gone(Secret, 'key'), p.marked(Quota, 'quota', [])]);
  });

  test.each([
    [WorkloadIdentity, held(CredentialsBinding)],
    [InternalSecret, held(CredentialsBinding, 'aws')],
  ])('protects other credentials (%#)', async (to, marks) => {
    const p = await project();
    await Promise.all([p.create(to, 'key'), p.create(Secret, 'key')]);
    await p.bind('binding', 'key', { kind: CredentialsBinding, to, type: 'aws' });
    await p.marked(to, 'key', marks);
    expect(await p.marks(Secret, 'key')).toEqual([]);
    await p.delete(CredentialsBinding, 'binding');
    await p.marked(to, 'key', []);
  });

  test('says what is missing, marks it when it comes, repairs it, and does not wait for a Quota', async () => {
    const p = await project();
    await p.bind('binding', 'key', { type: 'aws, not valid', quotas: ['none'] });
    await p.bind('odd', 'key', { kind: CredentialsBinding, to: ConfigMap });
    await p.told('binding', 'ReferenceNotFound', `Secret ${p.namespace}/key does not exist`);
    await p.told('binding', 'InvalidProviderType', '"not valid" cannot be part of a label');
    await p.told('odd', 'InvalidReference', 'WorkloadIdentity');
    await p.create(Secret, 'key');
    await p.marked(Secret, 'key', held(SecretBinding, 'aws'));
    await p.patch(Secret, 'key', { metadata: { finalizers: [FOREIGN], labels: null } });
    await p.marked(Secret, 'key', [FOREIGN, ...held(SecretBinding, 'aws')]);
    await p.delete(SecretBinding, 'binding');
    await Promise.all([p.gone(SecretBinding, 'binding'), p.marked(Secret, 'key', [FOREIGN])]);
  });

  test('keeps a Secret for a binding that no cache has seen', async () => {
    const p = await project();
    await Promise.all([p.create(Secret, 'key'), p.bind('seen', 'key')]);
    await p.marked(Secret, 'key', HELD);
    await p.bind('unseen', 'key', { type: 'gcp' });
    await Promise.all([p.delete(Secret, 'key'), p.delete(SecretBinding, 'seen')]);
    await p.marked(Secret, 'key', held(SecretBinding, 'gcp'));
    await p.delete(SecretBinding, 'unseen');
    await p.gone(Secret, 'key');
  });

  test('keeps a binding for a Shoot that no cache has seen', async () => {
    const p = await project();
    await Promise.all([p.bind('binding', 'key', { finalizers: ['gardener'] }), p.shoot('unseen', 'binding')]);
    await p.delete(SecretBinding, 'binding');
    await p.told('binding', 'ResourceReferenced', '/unseen');
    await p.delete(Shoot, 'unseen');
    await p.gone(SecretBinding, 'binding');
  });

  test.each([
    [SecretBinding, CredentialsBinding],
    [CredentialsBinding, SecretBinding],
  ])('beside gardener-controller-manager, neither undoes what the other writes (%#)', async (kind, other) => {
    const p = await project();
    const manager = new ControllerManager(p);
    const settled = async (marks) => {
      await eventually(async () => {
        await manager.pass();
        expect(await p.marks(Secret, 'key')).toEqual(marks && [...new Set<string>(marks)].toSorted());
      });
      const before = manager.writes;
      await manager.pass();
      expect(manager.writes).toBe(before);
    };
    const bind = (name, options) => p.bind(name, 'key', { finalizers: ['gardener'], ...options });
    await Promise.all([p.create(Secret, 'key'), p.shoot('shoot', 'used', { kind })]);
    await Promise.all([bind('used', { kind, type: 'aws' }), bind('spare', { kind: other, type: 'gcp' })]);
    await settled([...held(kind, 'aws'), ...held(other, 'gcp')]);

    await Promise.all([p.delete(kind, 'used'), p.delete(other, 'spare'), p.delete(Secret, 'key')]);
    await Promise.all([manager.pass(), p.gone(other, 'spare')]);
    await settled(held(kind, 'aws'));
    await p.delete(Shoot, 'shoot');
    await Promise.all([manager.pass(), p.gone(kind, 'used')]);
    await settled(undefined);

    // Each change of a binding is worth a write or two, and a retry after a conflict. A fight would have no bound.
    const path = `${p.namespace}/secrets/key`;
    expect(proxy.requests.filter((one) => one.method === 'PATCH' && one.path.endsWith(path)).length).toBeLessThan(12);
  });

  test('adds provider types in one write, and follows changes of Shoots', async () => {
    const p = await project();
    const type = async () =>
      (await cluster.client(SecretBinding).get({ namespace: p.namespace, name: 'binding' })).provider.type;
    await Promise.all([p.shoot('a', 'binding', { type: 'gcp' }), p.shoot('b', 'binding', { type: 'aws' })]);
    await Promise.all([p.shoot('c', 'other', { type: 'azure' }), p.shoot('d', 'binding')]);
    await p.bind('binding', 'key', { type: '' });
    await eventually(async () => expect(await type()).toBe('aws,gcp'));
    await p.patch(Shoot, 'c', { spec: { secretBindingName: 'binding' } });
    await eventually(async () => expect(await type()).toBe('aws,gcp,azure'));
  });

  test('reports a refused provider type once', async () => {
    const p = await project();
    const path = `${p.namespace}/secretbindings/frozen`;
    const body = { kind: 'Status', code: 422, reason: 'Invalid', message: 'provider: field is immutable' };
    proxy.always({ method: 'PATCH', path }, { reply: { status: 422, body } });
    await p.bind('frozen', 'key', { type: 'aws', finalizers: ['gardener'] });
    await p.shoot('a', 'frozen', { type: 'gcp' });
    await p.told('frozen', 'ProviderTypeRejected', 'Shoots of gcp a binding of their own');
    await p.shoot('b', 'frozen', { type: 'gcp' });
    await p.shoot('c', 'frozen', { type: 'azure' });
    await p.told('frozen', 'ProviderTypeRejected', 'Shoots of azure, gcp a binding of their own');
    expect(proxy.requests.filter((request) => request.path.endsWith(path))).toHaveLength(2);
  });

  // Each has a Shoot or not, and is deleted or not. The numbers order the steps, and equal ones overlap.
  const when = fc.nat(5);
  const binding = fc.record({
    kind: fc.constantFrom(SecretBinding, CredentialsBinding),
    secret: fc.constantFrom('x', 'y'),
    type: fc.constantFrom('aws', 'gcp', 'azure'),
    created: when,
    deleted: fc.option(when, { freq: 4 }),
    used: fc.boolean(),
    shootDeleted: fc.option(when, { freq: 2 }),
  });
  const stories = fc.sample(fc.tuple(fc.array(binding, { minLength: 3, maxLength: 5 }), when), { seed: 7, numRuns: 8 });

  test.each(stories)('marks Secrets exactly after random order %#', async (bindings, secretsCreated) => {
    const p = await project();
    const steps = [
      ...['x', 'y'].map((name) => [secretsCreated, () => p.create(Secret, name)]),
      [secretsCreated, () => p.create(Quota, 'quota')],
    ];
    for (const [index, { kind, secret, type, created, deleted, used, shootDeleted }] of bindings.entries()) {
      const name = `b${index}`;
      if (used) await p.shoot(name, name, { kind });
      // Without the finalizer from the start, whether a binding outlives a quick deletion would be a race.
      const finalizers = used ? ['gardener'] : [];
      steps.push([created, () => p.bind(name, secret, { kind, type, finalizers, quotas: ['quota'] })]);
      if (deleted !== null) steps.push([created + 1 + deleted, () => p.delete(kind, name)]);
      if (used && shootDeleted !== null) steps.push([shootDeleted * 2, () => p.delete(Shoot, name)]);
    }
    for (let time = 0; time <= 11; time++) {
      await Promise.all(steps.filter(([at]) => at === time).map(([, step]) => step()));
    }

    const left = bindings.filter(
      ({ deleted, used, shootDeleted }) => deleted === null || (used && shootDeleted === null),
    );
    for (const [index, one] of bindings.entries()) {
      await (left.includes(one) ? p.marked(one.kind, `b${index}`, ['gardener']) : p.gone(one.kind, `b${index}`));
    }
    for (const name of ['x', 'y']) {
      const marks = left.filter(({ secret }) => secret === name).flatMap(({ kind, type }) => held(kind, type));
      await p.marked(Secret, name, [...new Set(marks)]);
    }
    await p.marked(Quota, 'quota', [...new Set(left.map(({ kind }) => labelOf(kind)))]);

    await Promise.all(bindings.flatMap(({ kind }, index) => [kind, Shoot].map((one) => p.delete(one, `b${index}`))));
    await Promise.all([p.marked(Secret, 'x', []), p.marked(Secret, 'y', []), p.marked(Quota, 'quota', [])]);
  });
});

test('refuses to watch one namespace only', async () => {
  const args = [`--kubeconfig=${plane.kubeconfig}`, '--local', '--port=0', '--namespace=garden'];
  const { code, stderr } = await runBinary('keelson-gardener', { args });
  expect([code, stderr]).toEqual([1, expect.stringContaining('Remove --namespace')]);
});

test('a replica without provider workers stops cleanly', async () => {
  expect(await first.stop()).toBe(0);
});
