import { provide } from '@keelson/injection';
import { ConfigMap, Namespace } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import app from '../../examples/ca-publisher/publisher.js';
import { rootCa } from '../../examples/ca-publisher/root-ca.js';
import { SEEDS } from '../../packages/testing/src/simulation/fixtures/seeds.js';

const mapIn = (namespace) => ({ namespace, name: 'kube-root-ca.crt' });

it('keeps the CA in every namespace, while namespaces and copies come, change and go', async () => {
  const { runs } = await simulate({
    controllers: app,
    seeds: SEEDS,
    quietMs: 200_000,
    overrides: provide(rootCa, { value: 'the CA' }),
    async scenario(user) {
      const [namespaces, maps] = [Namespace, ConfigMap].map((kind) => user.client(kind));
      await namespaces.create({ metadata: { name: 'shop' } });
      await user.settle();
      await namespaces.create({ metadata: { name: 'brief' } });
      await maps.patch(mapIn('default'), {
        metadata: { labels: { team: 'a' } },
        data: { 'ca.crt': 'other', more: '' },
      });
      await maps.delete(mapIn('shop'));
      await namespaces.delete({ name: 'brief' });
    },
    invariants: {
      atEnd: {
        'each namespace has the CA, and nothing else'({ get, list }) {
          for (const { metadata } of list(Namespace))
            expect(get(ConfigMap, mapIn(metadata.name))?.data).toEqual({ 'ca.crt': 'the CA' });
        },
        'a label of the user stays': ({ get }) => get(ConfigMap, mapIn('default')).metadata.labels?.team === 'a',
      },
    },
  });
  expect(runs).toBe(SEEDS);
});
