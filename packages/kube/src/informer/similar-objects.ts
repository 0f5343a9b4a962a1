import type { Frozen, KubeObject, ObjectKey } from '../api/object.js';
import type { Store } from './store.js';

const MAX_APPLICATIONS = 1000;

const applicationOf = ({ metadata }: Frozen<KubeObject>): string | undefined =>
  metadata.labels?.['app.kubernetes.io/name'];

/** Picks a cached object for a new one to share parts with: the last of the same application, or else the last of all. */
export class SimilarObjects {
  readonly #lastOfApplication = new Map<string | undefined, ObjectKey>();
  #last: ObjectKey | undefined;

  add(object: Frozen<KubeObject>): void {
    if (this.#lastOfApplication.size >= MAX_APPLICATIONS) this.#lastOfApplication.clear();
    this.#last = { namespace: object.metadata.namespace, name: object.metadata.name };
    this.#lastOfApplication.set(applicationOf(object), this.#last);
  }

  find(object: KubeObject, store: Store): Frozen<KubeObject> | undefined {
    const key = this.#lastOfApplication.get(applicationOf(object)) ?? this.#last;
    return key && store.get(key);
  }
}
