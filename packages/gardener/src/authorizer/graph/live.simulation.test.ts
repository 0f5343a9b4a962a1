import { provide, token } from '@keelson/injection';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../../../testing/src/simulation/fixtures/seeds.js';
import { ManagedSeed, SecretBinding, Seed, Shoot } from '../../kinds/index.js';
import { edgesOf, graphOf, vertex } from './fixtures/garden.js';
import { resourceGraph } from './index.js';
import { WATCHED } from './watched.js';

const key = (name) => ({ namespace: 'default', name });

it('has the graph of the objects that exist, whichever changes it missed', async () => {
  const { runs } = await simulate({
    controllers: provide(token('reader'), { inject: { graph: resourceGraph }, create: () => undefined }),
    seeds: SEEDS,
    quietMs: 200_000,
    async scenario(user) {
      const [seeds, shoots, bindings, managed] = [Seed, Shoot, SecretBinding, ManagedSeed].map((kind) =>
        user.client(kind),
      );
      const gardenlet = { bootstrap: 'BootstrapToken', config: { seedConfig: { spec: {} } } };
      await bindings.create({ metadata: key('shared'), secretRef: { name: 'old' } });
      await shoots.create({ metadata: key('a'), spec: { seedName: 'east', secretBindingName: 'shared' } });
      await shoots.create({ metadata: key('b'), spec: { seedName: 'west', secretBindingName: 'shared' } });
      await managed.create({ metadata: key('north'), spec: { shoot: { name: 'a' }, gardenlet } });
      await seeds.create({ metadata: { name: 'north' }, spec: {} });
      await user.settle();
      await shoots.patch(key('a'), { spec: { seedName: 'south' } });
      await bindings.patch(key('shared'), { secretRef: { name: 'new' } });
      await shoots.delete(key('b'));
      await seeds.delete({ name: 'north' });
    },
    invariants: {
      atEnd: {
        'the graph equals one built from the final objects'({ list, clock, running }) {
          const objects = [...WATCHED.values()].flatMap(({ kind }) => list(kind));
          const graphs = new Set(running().map((process) => edgesOf(process.get(resourceGraph)).join()));
          expect([...graphs]).toEqual([edgesOf(graphOf(objects, clock)).join()]);
        },
        'only the Seed that needs the Secret reaches it'({ running }) {
          const graph = running()[0].get(resourceGraph);
          const reaching = (name) => ['east', 'west', 'south'].filter((seed) => graph.reaches(vertex(name), seed));
          expect([reaching('Secret:default/old'), reaching('Secret:default/new')]).toEqual([[], ['south']]);
        },
      },
    },
  });
  expect(runs).toBe(SEEDS);
});
