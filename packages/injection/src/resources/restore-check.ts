import { sleep, type Clock, type Informer, type KubeObject } from '@keelson/kube';
import { token, type Token } from '../container/token.js';

/** A simulation, whose server is never restored, turns the check off. */
export const restoreCheckIntervalMs: Token<number> = token('restore check interval', { value: 40_000 });

/**
 * Detects that etcd was restored from a snapshot while watches stayed open, and then makes every informer relist. It
 * polls with one small list for the whole cluster. An informer whose watch breaks makes the same check by itself.
 */
export class RestoreCheck {
  readonly #clock: Clock;
  readonly #intervalMs: number;
  /** The oldest that is current makes the check. That is seldom one which a user's object caused to be started. */
  readonly #informers = new Set<Informer<KubeObject>>();
  #polling: AbortController | undefined;

  constructor(clock: Clock, intervalMs: number) {
    this.#clock = clock;
    this.#intervalMs = intervalMs;
  }

  add(informer: Informer<KubeObject>): void {
    this.#informers.add(informer);
    if (this.#informers.size > 1) return;
    this.#polling = new AbortController();
    // It rejects only when it is aborted.
    this.#pollUntil(this.#polling.signal).catch(() => {});
  }

  delete(informer: Informer<KubeObject>): void {
    this.#informers.delete(informer);
    if (this.#informers.size === 0) this.#polling?.abort();
  }

  async #pollUntil(signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(this.#clock, this.#intervalMs, signal);
      const asked = [...this.#informers].find(({ status }) => status.phase === 'current');
      if (!(await asked?.consistency.serverWentBack().catch(() => false))) continue;
      for (const informer of this.#informers) informer.consistency.relistAfterRestore();
    }
  }
}
