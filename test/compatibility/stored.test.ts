// Starts today's programs on what a release stored.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as bound from '@keelson/bindings';
import { CredentialsBinding, Quota, SecretBinding } from '../../packages/gardener/src/kinds/index.js';
import { Broker, Trigger } from '../../packages/kafka/src/kinds/index.js';
import { ConfigMap, Deployment, Lease, Secret } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it, onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { shapeFrom } from '../../packages/bindings/src/kinds/service/mapping.js';
import { parseSettings } from '../../packages/bindings/src/policy/settings.js';
import { applyTouchPatch, readTouch } from '../../packages/bindings/src/admission/touch.js';
import { bucketOf } from '../../packages/reconciler/src/election/buckets.js';
import { parseElectionConfig } from '../../packages/reconciler/src/election/config.js';
import { parseLogLevel } from '../../packages/runtime/src/config-logging.js';
import { readConfigFile } from '../../packages/secrets/src/config-file.js';
import { recordedKeys } from '../../packages/secrets/src/write.js';
import { withDefaults } from '../../packages/testing/src/memory/defaults.js';
import { authorOf, decode } from '../../packages/webhook/src/certificates/secret-format.js';
import { readNotices } from '../../packages/webhook/src/registration/notices.js';
import { repository, sourcesIn } from '../../scripts/workspace.js';
import * as programs from './fixtures/programs.js';

const folder = join(import.meta.dirname, 'fixtures/v1');
const read = (...path) => readFileSync(join(...path), 'utf8');
const stored = (name) => parseAllDocuments(read(folder, `${name}.yaml`)).map((document) => document.toJS());
const key = (name) => ({ namespace: 'default', name });
const contractIn = (map) => JSON.parse(atob(map.binaryData.data));

/** Without what follows from a restart: versions, the times of conditions, and the contract that quotes versions. */
function essence({ kind, metadata: { name, uid, generation, labels, annotations, finalizers }, spec, status }) {
  const conditions = status?.conditions?.map((one) => ({ ...one, lastTransitionTime: undefined }));
  // The samples lack the server's defaults.
  const whole = kind === 'Deployment' ? withDefaults('deployments.apps', { spec }).spec : spec;
  return {
    kind,
    name,
    uid,
    generation,
    labels,
    annotations,
    finalizers,
    spec: whole,
    status: { ...status, conditions },
  };
}

/** Checks that the program leaves a sample as it is, but for what `migrate` does, and then goes on as `next` says. */
async function reopen(name, setup, next, migrate = (_object) => {}) {
  const objects = stored(name);
  const latest = new Map(objects.map((object) => [object.metadata.uid, object]));
  const note = (_, { kind, before, after } = {}) => {
    if (objects.some((object) => object.kind === kind?.kind)) latest.set((after ?? before).metadata.uid, after);
  };
  // Samples quote versions, and a real server's never go back. Each seeding uses up one.
  const length = Math.max(...objects.map(({ metadata }) => Number(metadata.resourceVersion)));
  const past = Array.from({ length }, () => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'default' } }));
  await simulate({
    ...setup,
    objects: [...past, ...objects],
    workloads: false,
    invariants: { always: { note } },
    async scenario(user) {
      await user.settle();
      const wanted = stored(name);
      for (const object of wanted) migrate(object);
      expect([...latest.values()].map(essence)).toEqual(wanted.map(essence));
      await next(user);
    },
  });
}

it('knows the child of a Site as its own', () =>
  reopen('site', programs.sites, async (user) => {
    const before = user.get(Deployment, key('shop')).metadata;
    await user.client(ConfigMap).patch(key('pages'), { data: { 'index.html': 'New' } });
    await user.settle();
    expect(user.get(Deployment, key('shop')).metadata).toMatchObject({ uid: before.uid, generation: 2 });
  }));

/** The Cloud SQL proxy now tries private addresses too, which costs its workload one rollout. */
function gainAutoIp({ kind, metadata, spec }) {
  if (kind !== 'Deployment') return;
  spec.template.spec.initContainers[0].env = [{ name: 'CSQL_PROXY_AUTO_IP', value: 'true' }];
  metadata.generation++;
}

it('keeps a workload bound by all seven kinds, and gives the original back', () =>
  reopen(
    'bindings',
    programs.bindings,
    async (user) => {
      const kinds = stored('bindings').flatMap(({ kind }) => (kind.endsWith('Binding') ? [bound[kind]] : []));
      expect(kinds).toHaveLength(7);
      for (const kind of kinds) {
        expect(user.get(kind, key('web')).status.conditions).toContainEqual(
          expect.objectContaining({ type: 'Ready', status: 'True' }),
        );
        await user.client(kind).delete(key('web'));
      }
      await user.settle();
      const { metadata, spec } = user.get(Deployment, key('web'));
      expect([metadata.annotations, ...kinds.flatMap((kind) => user.list(kind))]).toEqual([undefined]);
      const containers = [{ name: 'app', image: 'app:1', env: [{ name: 'OWN', value: 'mine' }] }];
      expect(spec.template).toEqual({
        metadata: { labels: { app: 'web' } },
        ...withDefaults('pods', { spec: { containers } }),
      });
    },
    gainAutoIp,
  ));

it('knows a kept Secret, and which of its keys came from the source', () =>
  reopen('secrets', programs.secrets, async (user) => {
    expect(recordedKeys(user.get(Secret, key('copy')))).toEqual(['a', 'b']);
    await user.client(Secret).patch(key('origin'), { data: { b: null } });
    await user.settle();
    expect(user.get(Secret, key('copy')).data).toEqual({ a: btoa('1') });
  }));

it("releases what Gardener's bindings protected", () =>
  reopen('gardener', programs.gardener, async (user) => {
    await user.client(SecretBinding).delete(key('old'));
    await user.client(CredentialsBinding).delete(key('new'));
    await user.client(Secret).delete(key('cloud'));
    await user.settle();
    expect([SecretBinding, CredentialsBinding, Secret].flatMap((kind) => user.list(kind))).toEqual([]);
    expect(user.get(Quota, key('trial')).metadata.labels).toBeUndefined();
  }));

it("finds the group and the contract of a Broker and its Trigger, and keeps a topic that may not be the Broker's", () => {
  const contract = { namespace: 'knative-eventing', name: 'kafka-broker-brokers-triggers' };
  const message = 'Anyone may send, since authentication-oidc is off.';
  const added = { type: 'EventPoliciesReady', status: 'True', reason: 'OIDCDisabled', message };
  const migrate = ({ kind, status }) => kind === 'Broker' && status.conditions.splice(4, 0, added);
  const removing = async (user) => {
    const before = contractIn(user.get(ConfigMap, contract));
    expect(before.resources).toMatchObject([{ topics: [...user.outside.topics.keys()], egresses: [{}] }]);
    await user.client(Trigger).delete(key('billing'));
    await user.client(Broker).delete(key('orders'));
    await user.settle();
    const after = contractIn(user.get(ConfigMap, contract));
    expect([...user.list(Broker), ...user.list(Trigger), ...(after.resources ?? [])]).toEqual([]);
    expect(Number(after.generation)).toBeGreaterThan(Number(before.generation));
    expect([user.outside.topics.size, user.outside.groups.size]).toEqual([1, 0]);
    expect(user.get(Secret, key('auth')).metadata.finalizers).toBeUndefined();
  };
  return reopen('kafka', programs.kafka, removing, migrate);
});

it('respects Leases until they expire, then takes them over, and puts keys in the same buckets', async () => {
  const leases = stored('leases');
  const { server, time, running } = await programs.electing(leases, 'later');
  onTestFinished(() => running.stop());
  const holders = () =>
    server
      .list(Lease)
      .flatMap(({ metadata, spec }) =>
        metadata.name.endsWith('-of-02') ? [`${metadata.name} ${spec.holderIdentity.split('_')[0]}`] : [],
      )
      .toSorted();
  const heldBy = (name) => ['00', '01'].map((bucket) => `site-controller.site.${bucket}-of-02 ${name}`);
  await time.advanceAsync(10_000);
  expect(holders()).toEqual(heldBy('earlier'));
  await time.advanceAsync(30_000);
  expect(holders()).toEqual(heldBy('later'));
  const standsFor = (all) => new Set(all.map(({ metadata }) => metadata.annotations?.['keelson.dev/stands-for']));
  expect(standsFor(server.list(Lease))).toEqual(standsFor(leases));
  expect(['shop/web', 'shop/api', 'blog', 'größe/✓'].map((one) => bucketOf(one, 10))).toEqual([6, 2, 4, 1]);
});

it('reads a certificate Secret in the middle of a rotation', () => {
  const [{ data }] = stored('certificate');
  const pair = (name) => ({ cert: atob(data[`${name}.crt`]), key: atob(data[`${name}.key`]) });
  expect(authorOf(data)).toBe('us');
  expect(decode(data, ['webhook.invalid'])).toEqual({
    current: pair('tls'),
    next: pair('next'),
    bundle: atob(data['ca.crt']),
  });
});

it('reads what replicas of two releases pass each other', () => {
  const [configuration, workload] = stored('in-passing');
  expect(readNotices(configuration)).toEqual({ entry: { item: '2025-01-01T00:00:00Z' } });
  expect(readTouch(workload)).toEqual([
    { id: 'SQLBinding.bindings.mattmoor.dev/web', revision: { resourceVersion: '7' } },
  ]);
  expect(applyTouchPatch(workload, { metadata: { resourceVersion: '9' } })).toMatchObject({ spec: { paused: true } });
});

it("reads an operator's settings", () => {
  const [election, logging, policy, mapping] = stored('settings');
  expect(parseElectionConfig(election.data)).toEqual({
    buckets: 3,
    leaseMs: 60_000,
    renewDeadlineMs: 40_000,
    retryMs: 10_000,
  });
  expect(['keelson-bindings', 'other'].map((name) => parseLogLevel(name, logging.data))).toEqual(['debug', 'warn']);
  expect(parseSettings(policy.data).subjectKinds).toEqual(['Rollout.argoproj.io', '*.example.com']);
  expect(shapeFrom(mapping, 'v1')).toMatchObject({
    annotations: ['spec', 'podAnnotations'],
    volumes: ['spec', 'volumes'],
  });
});

it("reads the Secret keeper's file", () => {
  expect(readConfigFile(join(folder, 'secrets-config.yaml'))).toMatchObject([
    { target: { namespace: 'shop', name: 'tls' }, type: 'kubernetes.io/tls', recreate: true },
    { target: { namespace: 'shop', name: 'registry' }, adopt: true },
  ]);
});

it('has each sample, and each label and annotation of ours, in the manual', () => {
  const page = read(repository, 'docs/compatibility.md');
  const linked = new Set(page.match(/(?<=fixtures\/v1\/)[\w-]+\.yaml/g));
  expect([...linked].toSorted()).toEqual(readdirSync(folder).toSorted());

  const packages = join(repository, 'packages');
  const sources = readdirSync(packages, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'testing')
    .flatMap(({ name }) => sourcesIn(join(packages, name, 'src')).map((file) => read(packages, name, 'src', file)));
  const names = new Set(sources.join().match(/(\w+\.)?keelson\.dev\/\w+([.-]\w+)*/g));
  expect(names).toContain('bindings.keelson.dev/record');
  expect([...names].filter((name) => !page.includes(name))).toEqual([]);
});
