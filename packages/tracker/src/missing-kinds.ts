import { identityOf } from '@keelson/injection';
import type { Clock, Cluster, KindName } from '@keelson/kube';
import { Source } from './source.js';

const POLL_MS = 2000;

interface Wait {
  readonly source: Source;
  cancel?: () => void;
}

/** Nothing announces a new kind without the right to watch CRDs, so discovery is asked while any key waits for one. */
export class MissingKinds {
  readonly #clock: Clock;
  readonly #waits = new Map<string, Wait>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A source whose availability changes once, when the kind is served. */
  sourceOf(cluster: Cluster, { apiVersion, kind }: KindName): Source {
    const id = `${identityOf(cluster)} ${apiVersion} ${kind}`;
    const known = this.#waits.get(id);
    if (known) return known.source;

    const wait: Wait = { source: new Source(`${kind} in ${apiVersion}`) };
    const waiting = (): boolean => this.#waits.get(id) === wait;
    const ask = async (): Promise<void> => {
      const found = await cluster.discovery.find({ apiVersion, kind }).catch(() => undefined);
      if (!waiting()) return;
      if (!found) return askLater();
      // A key that goes on failing for another reason keeps this dependency, and must not be woken at every poll.
      this.#end(id);
      wait.source.availabilityChanged();
    };
    const askLater = (): void => {
      wait.cancel = this.#clock.after(POLL_MS, () => void ask());
    };
    wait.source.onUse = (used): void => {
      if (!used && waiting()) this.#end(id);
    };
    this.#waits.set(id, wait);
    askLater();
    return wait.source;
  }

  stop(): void {
    for (const id of this.#waits.keys()) this.#end(id);
  }

  #end(id: string): void {
    this.#waits.get(id)?.cancel?.();
    this.#waits.delete(id);
  }
}
