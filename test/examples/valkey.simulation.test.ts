import { Job, PersistentVolumeClaim, Pod, Secret, Service, StatefulSet } from 'keelson/kinds';
import { simulate } from 'keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../packages/testing/src/simulation/fixtures/seeds.js';
import options from '../../examples/valkey/keelson.check.js';
import app from '../../examples/valkey/program.js';
import { Valkey } from '../../examples/valkey/valkey.js';

const metadata = { namespace: 'default', name: 'cache' };
const storage = (size) => ({ accessModes: ['ReadWriteOnce'], resources: { requests: { storage: size } } });
const selected = ({ get }) => get(Service, metadata).spec.selector['statefulset.kubernetes.io/pod-name'];

// Each run has three servers, and costs five times what another example's does.
const common = { ...options, controllers: app, seeds: Math.ceil(SEEDS / 10), recreate: [] };

it('keeps a key through an upgrade, a larger claim and scaling down', async () => {
  const { faults } = await simulate({
    ...common,
    seeds: Math.max(common.seeds, 20),
    async scenario(user) {
      const valkeys = user.client(Valkey);
      await valkeys.create({ metadata, spec: { image: 'valkey:1', storage: storage('1Gi') } });
      await user.settle();
      user.outside.set(user, user.get(Service, metadata), 'key');
      await valkeys.patch(metadata, { spec: { image: 'valkey:2' } });
      await valkeys.patch(metadata, { spec: { storage: storage('2Gi') } });
      await user.settle();
      expect(user.list(Pod).map(({ spec }) => spec.containers[0].image)).toEqual(Array(3).fill('valkey:2'));
      await valkeys.patch(metadata, { spec: { replicas: 1 } });
    },
    invariants: {
      atEnd: {
        'clients find the key': (state) => expect(state.outside.served(state)).toEqual([['key']]),
        'one server is left': (state) => selected(state) === 'cache-0' && state.list(Pod).length === 1,
        'it is Ready': ({ get }) =>
          expect(get(Valkey, metadata).status.conditions).toContainEqual(
            expect.objectContaining({ type: 'Ready', status: 'True' }),
          ),
      },
    },
  });
  expect(faults['pod-crash'] + faults['pod-eviction']).toBeGreaterThan(0);
});

it('backs up once for each scheduled time, and leaves only the claims', async () => {
  await simulate({
    ...common,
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
