import type { Logger } from '@keelson/injection';
import { formatKey, type Frozen, type KubeObject } from '@keelson/kube';
import { Subscription, tap } from 'rxjs';
import type { WakeSource } from '../shell/follow.js';
import type { Caused, Key, Mapped } from '../shell/wake.js';

export const textOf = (key: Key): string => (typeof key === 'string' ? key : formatKey(key));

/** Which keys a sync controller has: the fixed ones, and those that cached objects map to. */
export class SyncKeys {
  /** To be followed in place of those that were given. */
  readonly sources: readonly WakeSource[];
  readonly #fixed: ReadonlySet<string>;
  readonly #mapped: readonly Mapped[];
  readonly #log: Logger;
  /** How many objects map to each key. */
  readonly #counts = new Map<string, number>();
  /** Keys that came from a source with no objects. Nothing tells when such a key has gone. */
  readonly #named = new Set<string>();

  constructor(fixed: readonly string[] | undefined, sources: readonly WakeSource[], log: Logger) {
    this.#mapped = sources.flatMap(({ mapped }) => mapped ?? []);
    const maps = this.#mapped.length > 0;
    this.#fixed = new Set(fixed ?? (maps ? [] : ['key']));
    this.#log = log;
    const note = ({ wake }: Caused): void => {
      if (typeof wake === 'string' || !('all' in wake)) this.#named.add(textOf(wake));
    };
    this.sources = sources.map((source) =>
      maps && !source.mapped ? { ...source, wakes: source.wakes.pipe(tap(note)) } : source,
    );
  }

  standing(): Set<string> {
    return new Set([...this.#fixed, ...this.#counts.keys()]);
  }

  hasVanished(key: string): boolean {
    return this.#mapped.length > 0 && !this.#fixed.has(key) && !this.#counts.has(key) && !this.#named.has(key);
  }

  follow(): Subscription {
    const all = new Subscription();
    for (const source of this.#mapped) {
      const byObject = new Map<string, string[]>();
      const put = (id: string, object: Frozen<KubeObject> | undefined): void => {
        const keys = object ? this.#keysOf(source, object) : [];
        for (const key of keys) this.#count(key, 1);
        for (const key of byObject.get(id) ?? []) this.#count(key, -1);
        if (keys.length > 0) byObject.set(id, keys);
        else byObject.delete(id);
      };
      for (const object of source.objects.list()) put(formatKey(object.metadata), object);
      all.add(source.objects.changes.subscribe(({ object, old }) => put(formatKey((object ?? old).metadata), object)));
    }
    return all;
  }

  #keysOf(source: Mapped, object: Frozen<KubeObject>): string[] {
    try {
      return source.keysOf(object).map(textOf);
    } catch (error) {
      this.#log.error('Cannot map an object to keys; skipping it', { error });
      return [];
    }
  }

  #count(key: string, step: number): void {
    const count = (this.#counts.get(key) ?? 0) + step;
    if (count > 0) this.#counts.set(key, count);
    else this.#counts.delete(key);
  }
}
