import type { InformerPool, Logger } from '@keelson/injection';
import { MultiMap, parseKey, type Clock, type Informer, type KubeObject } from '@keelson/kube';
import { filter, firstValueFrom, from, merge, skip } from 'rxjs';
import type { LeaderTerm } from '../leadership.js';

const WARN_AFTER_MS = 10_000;

/**
 * Keeps a controller's keys from running while a cache that it injects may be behind. That is so after a takeover,
 * until the cache shows all that the previous leader wrote, and while an outdated cache is being relisted.
 * Of several watched namespaces, one that cannot be read holds up only its own keys.
 *
 * Caches that a lookup starts are not waited for here. Each catches up when it is next read, and holds up only that key.
 */
export class CatchUp {
  readonly #pool: InformerPool;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #informers: readonly Informer<KubeObject>[];
  readonly #byNamespace = new MultiMap<string | undefined, Informer<KubeObject>>();
  readonly #takeovers = new Map<LeaderTerm, { readonly over: Promise<void>; readonly end: () => void }>();

  constructor(pool: InformerPool, informers: readonly Informer<KubeObject>[], clock: Clock, log: Logger) {
    this.#pool = pool;
    this.#clock = clock;
    this.#log = log;
    this.#informers = informers;
    for (const informer of informers) {
      if (pool.namespaceOf(informer)) this.#byNamespace.add(pool.namespaceOf(informer), informer);
    }
  }

  /** Calls back once the caches have caught up, unless the takeover is abandoned first. */
  takeOver(term: LeaderTerm, caughtUp: () => void): void {
    for (const informer of this.#pool.all) informer.consistency.request('takeover');
    const behind = new Set(this.#informers);
    const cancelWarning = this.#clock.after(WARN_AFTER_MS, () => {
      const caches = [...behind].map(({ name }) => name).join(', ');
      this.#log.warn("A bucket's keys wait until caches have caught up with the server", { lease: term.name, caches });
    });
    let resolve = (): void => {};
    const over = new Promise<void>((done) => (resolve = done));
    const end = (): void => {
      this.#takeovers.delete(term);
      cancelWarning();
      resolve();
    };
    this.#takeovers.set(term, { over, end });
    const waits = this.#informers.map(async (informer) => {
      await this.#verified(informer);
      behind.delete(informer);
    });
    void Promise.all(waits).then(() => {
      if (!this.#takeovers.has(term)) return;
      end();
      caughtUp();
    });
  }

  /** Returns whether the term was still waiting for its caches. */
  abandon(term: LeaderTerm): boolean {
    const takeover = this.#takeovers.get(term);
    takeover?.end();
    return takeover !== undefined;
  }

  /** What a key of a term must wait for, if anything. */
  pending(term: LeaderTerm, key: string): Promise<unknown> | undefined {
    const outdated = this.#informers.find((one) => one.consistency.outdated && !this.#pool.isLeftOut(one));
    return this.#takeovers.get(term)?.over ?? (outdated && this.#verified(outdated)) ?? this.#pendingIn(key);
  }

  #pendingIn(key: string): Promise<unknown> | undefined {
    for (const informer of this.#byNamespace.get(parseKey(key).namespace)) {
      const unreadable = informer.status.phase === 'syncing' || this.#pool.isLeftOut(informer);
      const wait = unreadable
        ? firstValueFrom(informer.statuses.pipe(skip(1)), { defaultValue: undefined })
        : this.#verified(informer);
      if (wait) return wait;
    }
    return undefined;
  }

  /** It also resolves if the informer's namespace turns out to be one that the program may not read. */
  #verified(informer: Informer<KubeObject>): Promise<unknown> | undefined {
    const verified = informer.consistency.verified();
    if (!verified || !this.#pool.namespaceOf(informer)) return verified;
    return firstValueFrom(merge(from(verified), informer.statuses.pipe(filter(() => this.#pool.isLeftOut(informer)))));
  }
}
