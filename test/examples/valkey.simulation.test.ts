import { Job, PersistentVolumeClaim, Pod, Secret, Service, StatefulSet } from 'keelson/kinds';
import { simulate } from 'keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../packages/testing/src/simulation/fixtures/seeds.js';
import { FakeServers } from '../../examples/valkey/fake-servers.js';
import app from '../../examples/valkey/program.js';
import { Valkey } from '../../examples/valkey/valkey.js';

const metadata = { namespace: 'default', name: 'cache' };
const storage = (size) => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage: size } } });
const selected = ({ get }) => get(Service, metadata).spec.selector['statefulset.kubernetes.io/pod-name'];

const common = {
  controllers: app,
  seeds: SEEDS,
  outside: { create: () => new FakeServers(), state: (fake) => fake.primaries },
  containers: { exec: (request, state) => state.outside.exec(request, state) },
  // Which server is the primary depends on which have failed.
  normalize(object) {
    if (object.kind === 'Secret') object.data = {};
    if (object.kind === 'Valkey') delete object.status?.primary;
    if (object.kind === 'Service') delete object.spec.selector;
  },
};

it('keeps a key through an upgrade, a larger claim and scaling down', { timeout: 3_600_000 }, async () => {
  const { faults } = await simulate({
    ...common,
    recreate: [],
    async scenario(user) {
      const valkeys = user.client(Valkey);
      await valkeys.create({ metadata, spec: { image: 'valkey:1', storage: storage('1Gi') } });
      await user.settle();
      user.outside.set(user, selected(user), 'key');
      await valkeys.patch(metadata, { spec: { image: 'valkey:2' } });
      await valkeys.patch(metadata, { spec: { storage: storage('2Gi') } });
      await user.settle();
      expect(user.list(Pod).map(({ spec }) => spec.containers[0].image)).toEqual(Array(3).fill('valkey:2'));
      await valkeys.patch(metadata, { spec: { replicas: 1 } });
    },
    invariants: {
      atEnd: {
        'one primary has the key': ({ outside }) => expect(outside.primaries).toEqual([['key']]),
        'the Service leads to it': (state) => selected(state) === 'cache-0' && state.list(Pod).length === 1,
        'it is Ready': ({ get }) =>
          expect(get(Valkey, metadata).status.conditions).toContainEqual(
            expect.objectContaining({ type: 'Ready', status: 'True' }),
          ),
      },
    },
  });
  expect(faults['pod-crash'] + faults['pod-eviction']).toBeGreaterThan(0);
});

it('backs up once for each scheduled time, and leaves only the claims', { timeout: 3_600_000 }, async () => {
  await simulate({
    ...common,
    recreate: [],
    outside: { create: () => new FakeServers(), state: () => undefined },
    async scenario({ client, list, settle, sleep }) {
      const backup = { schedule: '0 12 * * *', timeZone: 'America/New_York', claimName: 'backups' };
      await client(Valkey).create({ metadata, spec: { replicas: 2, storage: storage('1Gi'), backup } });
      await sleep(2 * 86_400_000);
      await settle();
      expect(list(Job).map((job) => new Date(job.metadata.name.slice(6) * 1000).toISOString())).toEqual([
        '2025-01-01T17:00:00.000Z',
        '2025-01-02T17:00:00.000Z',
      ]);
      await client(Valkey).delete(metadata);
      await settle();
      expect([Secret, Service, StatefulSet, Job, Pod].flatMap((kind) => list(kind))).toEqual([]);
      expect(list(PersistentVolumeClaim)).toHaveLength(2);
    },
  });
});
