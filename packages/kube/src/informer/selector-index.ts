import type { Frozen, ObjectMeta } from '../api/object.js';
import { MultiMap } from './multi-map.js';
import { matchesSelector, requirementsOf, type LabelSelector } from '../api/selector.js';

/**
 * Finds the selectors that match an object's labels, without trying them all. Each selector is indexed by one label
 * that it requires, the one with the fewest selectors, so a search tries only selectors that share a label with the object.
 */
export class SelectorIndex<V> {
  readonly #entries = new Map<V, { selector: LabelSelector; buckets: string[] }>();
  readonly #buckets = new MultiMap<string, V>();

  get size(): number {
    return this.#entries.size;
  }

  /** Every value in the index. */
  values(): Iterable<V> {
    return this.#entries.keys();
  }

  /** Without a namespace, the selector applies to all of them. */
  set(value: V, selector: LabelSelector, namespace = ''): void {
    this.delete(value);
    let buckets = [`${namespace} `];
    let smallest = Infinity;
    for (const { key, operator, values = [] } of requirementsOf(selector)) {
      if (operator !== 'In' && operator !== 'Exists') continue;
      const candidate =
        operator === 'In' ? values.map((text) => `${namespace} ${key}=${text}`) : [`${namespace} ${key}`];
      const size = candidate.reduce((sum, bucket) => sum + this.#buckets.get(bucket).size, 0);
      if (size < smallest) [buckets, smallest] = [candidate, size];
    }
    this.#entries.set(value, { selector, buckets });
    for (const bucket of buckets) this.#buckets.add(bucket, value);
  }

  /** Removes a value with its selector. */
  delete(value: V): void {
    for (const bucket of this.#entries.get(value)?.buckets ?? []) this.#buckets.delete(bucket, value);
    this.#entries.delete(value);
  }

  /** The values whose selectors match an object. */
  matching({ namespace, labels }: Pick<Frozen<ObjectMeta>, 'namespace' | 'labels'>): V[] {
    const found: V[] = [];
    if (this.#entries.size === 0) return found;
    const search = (bucket: string): void => {
      for (const value of this.#buckets.get(bucket)) {
        if (matchesSelector(this.#entries.get(value)?.selector, labels)) found.push(value);
      }
    };
    for (const scope of namespace ? [namespace, ''] : ['']) {
      search(`${scope} `);
      for (const key in labels) {
        search(`${scope} ${key}`);
        search(`${scope} ${key}=${labels[key]}`);
      }
    }
    return found;
  }
}
