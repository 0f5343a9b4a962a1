import fc from 'fast-check';
import { expect, it } from 'vitest';
import { item } from '../fixtures/scripted.js';
import { labelSets, selectors } from '../fixtures/selectors.js';
import { formatKey, matchesSelector, type Frozen, type KubeObject } from '../index.js';
import { ConfigMap } from '../kinds.js';
import { ingest } from './ingest.js';
import { Store } from './store.js';

const labelKeys = ({ metadata }: Frozen<KubeObject>) => Object.keys(metadata.labels ?? {});

it('answers from its indexes what a sorted scan would', () => {
  const store = new Store(() => expect.unreachable());
  const model = new Map<string, KubeObject>();
  const step = fc.record({
    id: fc.nat(120),
    namespace: fc.constantFrom('x', 'y'),
    labels: fc.option(labelSets),
    selector: selectors,
  });
  for (const { id, namespace, labels, selector } of fc.sample(step, { seed: 1, numRuns: 600, unbiased: true })) {
    const object = item(`m${id}`, 1, { namespace, labels });
    const [key, old] = [formatKey(object.metadata), store.get(object.metadata)];
    if (labels) store.set(model.set(key, object).get(key)!);
    else if (old && model.delete(key)) store.delete(old);

    const all = [...model.keys()].toSorted().map((name) => model.get(name)!);
    const wanted = all.filter(({ metadata }) => matchesSelector(selector, metadata.labels));
    expect(store.size).toBe(all.length);
    expect(store.list({ selector })).toEqual(wanted);
    expect(store.list({ namespace, selector })).toEqual(
      wanted.filter(({ metadata }) => metadata.namespace === namespace),
    );
    expect(store.byIndex(labelKeys, 'app')).toEqual(all.filter((one) => labelKeys(one).includes('app')));
  }
  expect(store.size).toBeGreaterThan(150);
});

it('keeps labels and finalizers that a transform changes in place', () => {
  const kept = { labels: { a: '1' }, deletionTimestamp: 'now', finalizers: ['f'] };
  const transform = (object: KubeObject) => {
    delete object.metadata.labels?.['a'];
    object.metadata.finalizers?.pop();
    return object;
  };
  expect(ingest(ConfigMap, { transform }, item('a', 1, structuredClone(kept)), undefined).metadata).toMatchObject(kept);
});
