import { formatKey, freezeLike, type KubeObject, type ObjectKey } from '@keelson/kube';
import type { Resource } from './catalog.js';
import type { Commit, Stored } from './types.js';

export type Author = Pick<Commit, 'user' | 'verb' | 'subresource'>;
export type Listener = (commit: Commit, resource: Resource) => void;

/** A real server has used its first versions on itself, and clients rely on that. */
const FIRST_VERSION = 100;
const NONE: ReadonlyMap<string, Stored> = new Map();

export function withMetadata(object: Stored, changes: Partial<Stored['metadata']>): Stored {
  return { ...object, metadata: { ...object.metadata, ...changes } };
}

/** What etcd is to a real server: objects, one counter of versions, and recent history. */
export class Store {
  version = FIRST_VERSION;
  /** The oldest version that can still be read, or watched from. */
  oldest = FIRST_VERSION;
  readonly #tables = new Map<string, Map<string, Stored>>();
  readonly #listeners = new Set<Listener>();
  #history: { readonly id: string; readonly commit: Commit }[] = [];
  readonly #unannounced: [Commit, Resource][] = [];

  get(id: string, key: ObjectKey): Stored | undefined {
    return this.#tables.get(id)?.get(formatKey(key));
  }

  table(id: string): ReadonlyMap<string, Stored> {
    return this.#tables.get(id) ?? NONE;
  }

  all(): Stored[] {
    const all: Stored[] = [];
    for (const table of this.#tables.values()) for (const object of table.values()) all.push(object);
    return all;
  }

  /** The table as it was, found by undoing what came later. */
  tableAt(id: string, version: number): ReadonlyMap<string, Stored> {
    const later = this.since(id, version);
    if (later.length === 0) return this.table(id);
    const table = new Map(this.table(id));
    for (const { before, after } of later.toReversed()) {
      if (before) table.set(formatKey(before.metadata), before);
      else if (after) table.delete(formatKey(after.metadata));
    }
    return table;
  }

  since(id: string, version: number): Commit[] {
    return this.#history
      .slice(version - this.oldest)
      .filter((entry) => entry.id === id)
      .map(({ commit }) => commit);
  }

  put(resource: Resource, object: Stored, author: Author): Stored {
    let table = this.#tables.get(resource.id);
    if (!table) this.#tables.set(resource.id, (table = new Map()));
    const key = formatKey(object.metadata);
    const before = table.get(key);
    const versioned = withMetadata(object, { resourceVersion: String(++this.version) });
    const after = freezeLike(versioned as KubeObject, before);
    table.set(key, after);
    this.#announce(resource, author, before, after);
    return after;
  }

  remove(resource: Resource, object: Stored, author: Author): void {
    this.#tables.get(resource.id)?.delete(formatKey(object.metadata));
    this.version++;
    this.#announce(resource, author, object, undefined);
  }

  compact(): void {
    this.oldest = this.version;
    this.#history = [];
  }

  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** A listener may write. Everyone still hears of commits in their order. */
  #announce(resource: Resource, { user, verb, subresource }: Author, before?: Stored, after?: Stored): void {
    const commit = { version: this.version, user, verb, subresource, kind: resource.kind, before, after };
    this.#history.push({ id: resource.id, commit });
    if (this.#unannounced.push([commit, resource]) > 1) return;
    try {
      for (const entry of this.#unannounced) for (const listener of this.#listeners) listener(...entry);
    } finally {
      this.#unannounced.length = 0;
    }
  }
}
