import { defineKind } from '@keelson/kube';
import { ConfigMap, CronJob, Deployment, Job, Namespace, StatefulSet } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../testing/src/simulation/fixtures/seeds.js';
import { readRecord } from './bind/index.js';
import { bindingsWith, expectBound, key, manifest, secret, subject } from './fixtures/simulated.js';
import {
  GithubBinding,
  GoogleCloudSQLBinding,
  ServiceBinding,
  SinkBinding,
  SlackBinding,
  SQLBinding,
  TwitterBinding,
} from './index.js';

const SCENARIOS = 13;
const seeds = Math.ceil(SEEDS / SCENARIOS);

const login = secret('login');
const credentials = (name, chosen) => ({ metadata: key(name), spec: { subject: chosen, secret: { name: 'login' } } });
const customKind = (group, kind) =>
  defineKind({ group, version: 'v1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true });
const Broker = customKind('eventing.knative.dev', 'Broker');
const Database = customKind('example.com', 'Database');
const bundle = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace: 'keelson-system', name: 'roots', labels: { 'networking.knative.dev/trust-bundle': 'true' } },
  data: { 'ca.crt': 'old' },
};
const [front, back] = [{ tier: 'front' }, { tier: 'back' }];

it('binds a named workload, keeps it bound through a replace, and gives the original back', () =>
  simulate({
    ...bindingsWith([SQLBinding], login),
    seeds,
    async scenario(user) {
      await user.client(Deployment).create(manifest(Deployment, 'web'));
      await user.client(SQLBinding).create(credentials('sql', subject(Deployment, 'web')));
      await user.client(Deployment).update(manifest(Deployment, 'web', { version: '2' }));
      await user.settle();
      expectBound(user, { web: ['sql'] });
      await user.client(SQLBinding).delete(key('sql'));
      await user.settle();
      expectBound(user, { web: [] });
    },
  }));

it('follows a selector as it changes, and as workloads come and are relabelled', () =>
  simulate({
    ...bindingsWith([GithubBinding], login, manifest(Deployment, 'web', front)),
    seeds,
    async scenario(user) {
      await user.client(GithubBinding).create(credentials('github', subject(Deployment, front)));
      await user.client(Deployment).create(manifest(Deployment, 'api', front));
      await user.client(GithubBinding).patch(key('github'), { spec: { subject: subject(Deployment, back) } });
      await user.client(Deployment).patch(key('web'), { metadata: { labels: back } });
      await user.settle();
      expectBound(user, { api: [], web: ['github'] });
      await user.client(Deployment).patch(key('web'), { metadata: { labels: front } });
      await user.client(Deployment).patch(key('api'), { metadata: { labels: back } });
      await user.settle();
      expectBound(user, { api: ['github'], web: [] });
    },
  }));

it('keeps several bindings on one workload apart', () =>
  simulate({
    ...bindingsWith([GoogleCloudSQLBinding, SlackBinding, TwitterBinding], login, manifest(Deployment, 'web', front)),
    seeds,
    async scenario(user) {
      const proxy = credentials('proxy', subject(Deployment, 'web'));
      await user.client(GoogleCloudSQLBinding).create({ ...proxy, spec: { ...proxy.spec, instance: 'shop:eu:db' } });
      await user.client(SlackBinding).create(credentials('slack', subject(Deployment, front)));
      await user.client(TwitterBinding).create(credentials('twitter', subject(Deployment, 'web')));
      await user.client(SlackBinding).delete(key('slack'));
      await user.client(GoogleCloudSQLBinding).patch(key('proxy'), { spec: { instance: 'shop:us:db' } });
      await user.settle();
      expectBound(user, { web: ['proxy', 'twitter'] });
    },
  }));

it('leaves nothing behind when the subject changes its kind', () =>
  simulate({
    ...bindingsWith(
      [SQLBinding],
      login,
      manifest(StatefulSet, 'store'),
      manifest(CronJob, 'report'),
      manifest(Deployment, 'web'),
    ),
    seeds,
    async scenario(user) {
      await user.client(SQLBinding).create(credentials('sql', subject(StatefulSet, 'store')));
      await user.client(SQLBinding).patch(key('sql'), { spec: { subject: subject(CronJob, 'report') } });
      await user.settle();
      expectBound(user, { report: ['sql'], store: [], web: [] });
      await user.client(SQLBinding).patch(key('sql'), { spec: { subject: subject(Deployment, 'web') } });
      await user.client(SQLBinding).delete(key('sql'));
      await user.settle();
      expectBound(user, { report: [], store: [], web: [] });
    },
  }));

it('hands a workload to the next binding when the one that it clashes with goes', () =>
  simulate({
    ...bindingsWith([SQLBinding], login, manifest(Deployment, 'web')),
    seeds,
    async scenario(user) {
      await user.client(SQLBinding).create(credentials('first', subject(Deployment, 'web')));
      await user.client(SQLBinding).create(credentials('second', subject(Deployment, 'web')));
      await user.client(SQLBinding).delete(key('first'));
      await user.settle();
      expectBound(user, { web: ['second'] });
    },
  }));

it('follows the address of a sink, and the trust bundles', () => {
  const at = (url) => ({ metadata: key('events'), status: { address: { url } } });
  const sink = { ref: { apiVersion: Broker.apiVersion, kind: 'Broker', name: 'events' } };
  return simulate({
    ...bindingsWith([SinkBinding], bundle, manifest(Deployment, 'web')),
    kinds: [Broker],
    seeds,
    async scenario(user) {
      await user.client(Broker).create(at('http://one.example'));
      await user
        .client(SinkBinding)
        .create({ metadata: key('sink'), spec: { subject: subject(Deployment, front), sink } });
      await user.client(Deployment).create(manifest(Deployment, 'api', front));
      await user.client(Broker).patch(key('events'), at('http://two.example'));
      await user.client(Deployment).patch(key('web'), { metadata: { labels: front } });
      await user.settle();
      expectBound(user, { api: ['sink'], web: ['sink'] });
      const [app] = user.get(Deployment, key('api')).spec.template.spec.containers;
      expect(app.env).toContainEqual({ name: 'K_SINK', value: 'http://two.example' });
      expect(app.volumeMounts).toMatchObject([{ name: 'kne-bundle-volume' }]);
      await user.client(SinkBinding).delete(key('sink'));
    },
  });
});

it('follows the Secret that a provisioned service names', () => {
  const naming = (name) => ({ metadata: key('orders'), status: { binding: { name } } });
  const service = { apiVersion: Database.apiVersion, kind: 'Database', name: 'orders' };
  return simulate({
    ...bindingsWith([ServiceBinding], login, secret('rotated')),
    kinds: [Database],
    seeds,
    async scenario(user) {
      const spec = { service, workload: subject(Deployment, 'web'), env: [{ name: 'TYPE', key: 'type' }] };
      await user.client(ServiceBinding).create({ metadata: key('service'), spec });
      await user.client(Database).create(naming('login'));
      await user.client(Deployment).create(manifest(Deployment, 'web'));
      await user.client(Database).patch(key('orders'), naming('rotated'));
      await user.settle();
      expectBound(user, { web: ['service'] });
      expect(user.get(ServiceBinding, key('service')).status.binding).toEqual({ name: 'rotated' });
    },
  });
});

it('binds a Job that follows its binding at once', () =>
  simulate({
    ...bindingsWith([SQLBinding], login),
    seeds,
    async scenario(user) {
      const began = user.clock.monotonic();
      await user.client(SQLBinding).create(credentials('sql', subject(Job, 'migrate')));
      let job = await user.client(Job).create(manifest(Job, 'migrate'));
      // After this long a binding is admitted with a warning, and its status then asks for the Job to be made again.
      if (readRecord(job).bindings.length === 0 && user.clock.monotonic() - began >= 5000) {
        await user.client(Job).delete(key('migrate'), { propagationPolicy: 'Background' });
        await user.settle();
        job = await user.client(Job).create(manifest(Job, 'migrate'));
      }
      expect(readRecord(job).bindings).toMatchObject([{ id: 'SQLBinding.bindings.mattmoor.dev/sql' }]);
    },
  }));

it('leaves nothing of a binding that goes as workloads come, or that a rollback brings back', () =>
  simulate({
    ...bindingsWith([SQLBinding], login),
    // In 758 a relist hides the binding's whole life from the leader, while the other replica binds a workload.
    seeds: [758, ...Array.from({ length: seeds }, (_, index) => index + 1)],
    async scenario(user) {
      await user.client(SQLBinding).create(credentials('sql', subject(Deployment, front)));
      const { spec } = await user.client(Deployment).create(manifest(Deployment, 'web', front));
      await user.client(SQLBinding).delete(key('sql'));
      await user.client(Deployment).create(manifest(Deployment, 'api', front));
      await user.client(Deployment).patch(key('web'), { spec });
      await user.settle();
      expectBound(user, { api: [], web: [] });
    },
  }));

const MINUTE = 60_000;

/** Binds the Deployment `web`, deletes it with its binding, and creates it again from a backup. */
async function restoreWorkload(user, kind, binding) {
  await user.client(Deployment).create(manifest(Deployment, 'web'));
  await user.client(kind).create(binding);
  await user.settle();
  const { metadata, spec } = user.get(Deployment, key('web'));
  await user.client(Deployment).delete(key('web'));
  await user.client(kind).delete(binding.metadata);
  await user.settle();
  await user.client(Deployment).create({ metadata: { ...key('web'), annotations: metadata.annotations }, spec });
  return spec;
}

it('keeps a restored workload as it is until its binding is back and resolved', () => {
  const sink = { ref: { apiVersion: Broker.apiVersion, kind: 'Broker', name: 'events' } };
  const binding = { metadata: key('sink'), spec: { subject: subject(Deployment, 'web'), sink } };
  const status = { address: { url: 'http://one.example' } };
  const setup = bindingsWith([SinkBinding], bundle);
  const keepsItsTemplate = (state, { kind, before, after } = {}) => {
    const restored = kind?.kind === 'Deployment' && before?.metadata.labels?.tier;
    if (restored && !state.get(SinkBinding, key('sink'))?.metadata.deletionTimestamp)
      expect(after.spec).toEqual(before.spec);
  };
  return simulate({
    ...setup,
    invariants: { ...setup.invariants, always: { ...setup.invariants.always, keepsItsTemplate } },
    kinds: [Broker],
    seeds,
    recreate: [],
    async scenario(user) {
      await user.client(Broker).create({ metadata: key('events'), status });
      const spec = await restoreWorkload(user, SinkBinding, binding);
      await user.client(Broker).delete(key('events'));
      await user.client(Deployment).patch(key('web'), { metadata: { labels: front } });
      await user.sleep(20 * MINUTE);
      await user.client(SinkBinding).create(binding);
      await user.sleep(50 * MINUTE);
      expect(user.get(Deployment, key('web'))).toMatchObject({ metadata: { generation: 1 }, spec });
      await user.client(Broker).create({ metadata: key('events'), status });
      await user.settle();
      expectBound(user, { web: ['sink'] });
      await user.client(SinkBinding).delete(key('sink'));
      await user.settle();
      expectBound(user, { web: [] });
    },
  });
});

it('unbinds a restored workload whose binding stays away for over an hour', () =>
  simulate({
    ...bindingsWith([SQLBinding], login),
    seeds,
    recreate: [],
    async scenario(user) {
      const spec = await restoreWorkload(user, SQLBinding, credentials('sql', subject(Deployment, 'web')));
      await user.client(Deployment).patch(key('web'), { metadata: { labels: front } });
      const created = Date.parse(user.get(Deployment, key('web')).metadata.creationTimestamp);
      await user.sleep(created + 60 * MINUTE - user.clock.now());
      expect(user.get(Deployment, key('web')).spec).toEqual(spec);
      await user.settle();
      expectBound(user, { web: [] });
    },
  }));

it('follows a namespace and a workload as they opt out and in', () => {
  const excluded = (value) => ({ metadata: { labels: { 'bindings.knative.dev/exclude': value } } });
  return simulate({
    ...bindingsWith([SlackBinding], login, manifest(Deployment, 'web', front), manifest(Deployment, 'api', front)),
    seeds,
    async scenario(user) {
      await user.client(SlackBinding).create(credentials('slack', subject(Deployment, front)));
      await user.client(Namespace).patch({ name: 'default' }, excluded('true'));
      await user.client(Deployment).patch(key('api'), excluded('true'));
      await user.client(Namespace).patch({ name: 'default' }, excluded(null));
      await user.settle();
      expectBound(user, { api: [], web: ['slack'] });
      await user.client(Namespace).patch({ name: 'default' }, excluded('true'));
      await user.client(SlackBinding).delete(key('slack'));
    },
  });
});

it('keeps the copy of a trust bundle current while SinkBindings come and go', () => {
  const sink = { uri: 'http://one.example' };
  const sending = (name) => ({ metadata: key(name), spec: { subject: subject(Deployment, name), sink } });
  return simulate({
    ...bindingsWith([SinkBinding], bundle, manifest(Deployment, 'web'), manifest(Deployment, 'api')),
    seeds,
    async scenario(user) {
      await user.client(SinkBinding).create(sending('web'));
      await user.client(SinkBinding).create(sending('api'));
      await user.client(SinkBinding).delete(key('web'));
      await user.client(ConfigMap).patch(bundle.metadata, { data: { 'ca.crt': 'new' } });
      await user.settle();
      expectBound(user, { api: ['api'], web: [] });
      expect(user.list(ConfigMap, 'default').map(({ data }) => data)).toEqual([{ 'ca.crt': 'new' }]);
    },
  });
});
