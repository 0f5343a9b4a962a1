import { ManualClock } from '@keelson/testing';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { graphOf, idOf, object, trimmed, vertex } from './fixtures/garden.js';
import { formatVertex, GardenGraph } from './index.js';
import { Reachability } from './reachability.js';

const HOUR = 3_600_000;
const inHours = (hours) => new Date(new ManualClock().now() + hours * HOUR).toISOString();
const shoot = (key, spec) => object('Shoot', key, { spec });

describe('the graph', () => {
  const binding = object('SecretBinding', 'dev/b', { secretRef: { name: 'key' } });
  const [seed, user] = [object('Seed', 'a'), shoot('dev/s', { seedName: 'a', secretBindingName: 'b' })];

  it.each([seed, binding])('connects the Shoots of a $kind that is made again', (again) => {
    const graph = graphOf([seed, binding, user]);
    graph.remove(again);
    graph.put(again);
    expect(graph.reaches(vertex('Secret:dev/key'), 'a')).toBe(true);
  });

  it('follows a change of exposure class', () => {
    const graph = graphOf(['old', 'new'].map((name) => shoot('dev/s', { seedName: 'a', exposureClassName: name })));
    expect(['old', 'new'].map((name) => graph.reaches(vertex(`ExposureClass:${name}`), 'a'))).toEqual([false, true]);
  });

  it('gives a sorted snapshot, which later events leave alone', () => {
    const graph = graphOf([binding, user, object('SecretBinding', 'dev/a', { secretRef: { name: 'key' } })]);
    const snapshot = graph.vertices({ type: 'Secret', namespace: 'dev', name: 'key' });
    graph.remove(binding);
    const outgoing = [vertex('SecretBinding:dev/a'), vertex('SecretBinding:dev/b')];
    expect(snapshot).toEqual([{ ...vertex('Secret:dev/key'), incoming: [], outgoing }]);
    expect(graph.vertices({ namespace: 'other' })).toEqual([]);
    expect(graph.vertices({}, 3).map(formatVertex)).toEqual([
      'ConfigMap:dev/s.ca-cluster',
      'ConfigMap:dev/s.ca-kubelet',
      'InternalSecret:dev/s.ca-client',
    ]);
  });

  it('reports how long updates and path checks take', () => {
    const heard = [];
    let ms = 0;
    const hear = (...args) => heard.push(args);
    const graph = new GardenGraph({ now: () => 0, monotonic: () => (ms += 2) }, { update: hear, pathCheck: hear });
    graph.put(user);
    graph.put(object('CertificateSigningRequest', 'r'));
    graph.reaches(vertex('Secret:dev/key'), 'a');
    graph.remove(user);
    expect(heard).toEqual([
      ['Shoot', 'CreateOrUpdate', 0.002],
      ['CertificateSigningRequest', 'Create', 0.002],
      ['Secret', 'Seed', 0.002],
      ['Shoot', 'Delete', 0.002],
    ]);
  });

  it('refuses an edge that could close a cycle', () => {
    const declare = () => new Reachability().declare(vertex('Seed:a'), { to: [vertex('ManagedSeed:garden/a')] });
    expect(declare).toThrow('could close a cycle');
  });
});

const TOKEN = 'Secret:kube-system/bootstrap-token-a386e1';
const managed = (bootstrap, annotations, name = 'eu1') =>
  object('ManagedSeed', `garden/${name}`, {
    metadata: { annotations },
    spec: { shoot: { name: 'host' }, gardenlet: { bootstrap, config: { seedConfig: {} } } },
  });
const expiring = (hours, name = 'eu1') =>
  object('Seed', name, { status: { clientCertificateExpirationTimestamp: inHours(hours) } });

describe('bootstrapping a ManagedSeed', () => {
  const host = shoot('garden/host', { seedName: 'parent' });
  const ACCOUNT = [
    'ServiceAccount:garden/gardenlet-bootstrap-eu1',
    'ClusterRoleBinding:gardener.cloud:system:seed-bootstrapper:garden:gardenlet-bootstrap-eu1',
  ];
  const open = (graph) => [TOKEN, ...ACCOUNT].filter((one) => graph.reaches(vertex(one), 'parent'));
  const renew = { 'gardener.cloud/operation': 'renew-kubeconfig' };

  it.each([
    ['no Seed', [managed('BootstrapToken')], [TOKEN]],
    ['no Seed, by ServiceAccount', [managed('ServiceAccount')], ACCOUNT],
    ['no Seed, by nothing', [managed('None')], []],
    ['no Seed and no mode', [managed()], []],
    ['a valid certificate', [managed('BootstrapToken'), expiring(1)], []],
    ['a Seed that gives no expiry', [managed('BootstrapToken'), object('Seed', 'eu1')], []],
    ['an expired certificate', [managed('BootstrapToken'), expiring(-1)], [TOKEN]],
    ['a renewal', [managed('BootstrapToken', renew), expiring(1)], [TOKEN]],
    ['another operation', [managed('BootstrapToken', { 'gardener.cloud/operation': 'reconcile' }), expiring(1)], []],
  ])('with %s', (_title, objects, want) => expect(open(graphOf([host, ...objects]))).toEqual(want));

  it('opens when the certificate expires, with no event, and closes when it is renewed', () => {
    const clock = new ManualClock();
    const sooner = [managed('BootstrapToken', {}, 'eu2'), expiring(1, 'eu2')];
    const graph = graphOf([host, managed('BootstrapToken'), expiring(2), ...sooner], clock);
    clock.advance(2 * HOUR);
    expect(open(graph)).toEqual([]);
    clock.advance(1);
    expect(open(graph)).toEqual([TOKEN]);
    graph.put(expiring(3));
    expect(open(graph)).toEqual([]);
  });

  it('opens when the Seed is deleted', () => {
    const graph = graphOf([host, managed('BootstrapToken'), expiring(1)]);
    graph.remove(expiring(1));
    expect(open(graph)).toEqual([TOKEN]);
  });
});

describe('bootstrapping a Gardenlet', () => {
  const gardenlet = (operation) =>
    object('Gardenlet', 'garden/eu1', {
      metadata: { annotations: { 'gardener.cloud/operation': operation } },
      spec: { config: {} },
    });

  it.each([
    ['no Seed', [gardenlet()], false],
    ['a valid certificate', [gardenlet(), expiring(1)], false],
    ['an expired certificate', [gardenlet(), expiring(-1)], true],
    ['a renewal', [gardenlet('renew-kubeconfig'), expiring(1)], true],
  ])('with %s', (_title, objects, want) => expect(graphOf(objects).reaches(vertex(TOKEN), 'eu1')).toBe(want));
});

describe('after any sequence of events', () => {
  const SEEDS = ['a', 'b', 'c'];
  const name = fc.constantFrom('a', 'b');
  const seedName = fc.constantFrom(...SEEDS);
  const some = (fields) => fc.record(fields, { requiredKeys: [] });
  const ref = fc.record({ name, namespace: fc.constantFrom('garden', 'dev') });
  const credentialsRef = ref.map((one) => ({ ...one, apiVersion: 'v1', kind: 'Secret' }));
  const local = fc.constantFrom('garden/a', 'garden/b', 'dev/a');
  const kind = (type, key, fields) => fc.tuple(key, fc.record(fields)).map((made) => object(type, ...made));
  const status = some({ seedName });

  const anyObject = fc.oneof(
    kind('Seed', seedName, {
      spec: some({ backup: some({ credentialsRef }) }),
      status: some({ clientCertificateExpirationTimestamp: fc.integer({ min: -1, max: 6 }).map(inHours) }),
    }),
    kind('Shoot', local, {
      spec: some({ seedName, secretBindingName: name, credentialsBindingName: name, cloudProfileName: name }),
      status,
    }),
    kind('SecretBinding', local, { secretRef: ref }),
    kind('CredentialsBinding', local, { credentialsRef }),
    kind('Project', name, { spec: some({ namespace: fc.constantFrom('garden', 'dev', 'seed-a') }) }),
    kind('BackupBucket', name, { spec: some({ seedName, credentialsRef }), status: some({ generatedSecretRef: ref }) }),
    kind('BackupEntry', local, {
      metadata: some({ ownerReferences: name.map((owner) => [{ kind: 'Shoot', name: owner }]) }),
      spec: some({ seedName, bucketName: name }),
      status,
    }),
    kind('Bastion', local, { spec: status }),
    kind('ControllerInstallation', name, { spec: some({ seedRef: some({ name }), registrationRef: some({ name }) }) }),
    kind('ManagedSeed', local, {
      spec: fc.record({
        shoot: some({ name }),
        gardenlet: fc.record({
          bootstrap: fc.constantFrom('BootstrapToken', 'ServiceAccount', 'None'),
          config: fc.record({ seedConfig: some({ spec: some({ backup: some({ credentialsRef }) }) }) }),
        }),
      }),
    }),
    kind('ServiceAccount', fc.constantFrom('garden/gardenlet-bootstrap-a', 'garden/a'), {
      secrets: fc.array(fc.record({ name }), { maxLength: 2 }),
    }),
  );
  const step = fc.record({
    one: anyObject,
    act: fc.constantFrom('put', 'put', 'put', 'put', 'remove', 'wait', 'read'),
  });

  it('the graph is that of the final objects, and answers as a search of it does', () => {
    const property = fc.property(fc.array(step, { maxLength: 120, size: 'max' }), (steps) => {
      const clock = new ManualClock();
      const graph = new GardenGraph(clock);
      const final = new Map();
      for (const { one, act } of steps) {
        if (act === 'put') graph.put(trimmed(final.set(idOf(one), one).get(idOf(one))));
        if (act === 'remove' && final.delete(idOf(one))) graph.remove(one);
        if (act === 'wait') clock.advance(HOUR / 2);
        if (act === 'read') graph.reaches(vertex(idOf(one)), 'a');
      }
      const vertices = graph.vertices();
      expect(vertices).toEqual(graphOf([...final.values()].toReversed(), clock).vertices());
      expect(graph.size).toBe(vertices.length);

      const next = new Map(vertices.map((one) => [formatVertex(one), one.outgoing.map(formatVertex)]));
      for (const seed of SEEDS) {
        if (next.has(`ManagedSeed:garden/${seed}`)) next.get(`Seed:${seed}`)?.push(`ManagedSeed:garden/${seed}`);
      }
      const search = (from, seed) => {
        const seen = new Set([from]);
        for (const at of seen) for (const to of next.get(at)) seen.add(to);
        return seen.has(`Seed:${seed}`);
      };
      expect(vertices.map((one) => SEEDS.filter((seed) => graph.reaches(one, seed)))).toEqual(
        vertices.map((one) => SEEDS.filter((seed) => search(formatVertex(one), seed))),
      );
    });
    fc.assert(property, { seed: 7, numRuns: 100 });
  });
});
