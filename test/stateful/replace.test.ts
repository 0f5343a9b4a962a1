import { children, reconcilerFor } from 'keelson';
import { Pod, StatefulSet } from 'keelson/kinds';
import { simulate } from 'keelson/testing';
import { expect, it } from 'vitest';
import { Store } from './fixtures/kinds.js';

const labels = { app: 'a' };
const pods = {
  selector: { matchLabels: labels },
  template: { metadata: { labels }, spec: { containers: [{ name: 'a', image: 'a' }] } },
};

it('leaves no Pod when the owner is deleted while its StatefulSet is replaced, in any order of events', async () => {
  const metadata = { namespace: 'default', name: 'a' };
  let [replacements, isReplacing] = [0, () => {}];
  await simulate({
    controllers: reconcilerFor(Store)({
      conditions: [],
      inject: { sets: children(StatefulSet, { replace: 'orphan' }) },
      reconcile: async ({ spec }, { sets }) => void (await sets.apply({ metadata, spec: { ...pods, ...spec } })),
    }),
    seeds: 20,
    faults: ['lag'],
    recreate: [],
    invariants: {
      always: {
        'tells the scenario': (_, change) =>
          void (change?.after?.metadata.finalizers?.includes('orphan') && isReplacing()),
      },
      atEnd: { 'no Pod is left': ({ list }) => list(Pod).length === 0 },
    },
    async scenario(user) {
      await user.client(Store).create({ metadata, spec: { replicas: 3, serviceName: 'a' } });
      await user.settle();
      const replacing = new Promise((resolve) => (isReplacing = resolve));
      await user.client(Store).patch(metadata, { spec: { serviceName: 'b' } });
      await replacing;
      replacements++;
      await user.client(Store).delete(metadata);
    },
  });
  expect(replacements).toBeGreaterThanOrEqual(20);
});
