import type { Clock, Frozen, KubeObject } from '@keelson/kube';
import type { Seed } from '../../kinds/index.js';
import type { Surroundings } from './edges.js';
import { PROJECT_LABEL } from './names.js';
import { formatVertex, vertexOf } from './vertex.js';

type Stored = Frozen<KubeObject>;

/** Knows Seeds' certificates and Namespaces' projects, and which objects' edges have asked about each. */
export class TrackedSurroundings {
  readonly #clock: Clock;
  /** When each Seed's certificate expires. */
  readonly #expiries = new Map<string, number>();
  readonly #projects = new Map<string, string | undefined>();
  /** By the Seed or Namespace that they asked about, and then by their own vertex. */
  readonly #dependents = new Map<string, Map<string, Stored>>();
  /** No object asks about more than one. */
  readonly #askedAbout = new Map<string, string>();
  /** Until this time, no certificate that was taken as valid expires. */
  #validUntil = Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** For working out an object's edges anew. */
  of(object: Stored): Surroundings {
    const id = this.#forget(object);
    const ask = (about: string): void => {
      this.#askedAbout.set(id, about);
      this.#dependents.set(about, (this.#dependents.get(about) ?? new Map<string, Stored>()).set(id, object));
    };
    return {
      projectOf: (namespace) => {
        ask(`Namespace:${namespace}`);
        return this.#projects.get(namespace);
      },
      certificate: (seed) => {
        ask(`Seed:${seed}`);
        const expiry = this.#expiries.get(seed);
        if (expiry === undefined) return 'unregistered';
        if (expiry < this.#clock.now()) return 'expired';
        this.#validUntil = Math.min(this.#validUntil, expiry);
        return 'valid';
      },
    };
  }

  /** This and the next two return the objects whose edges may have changed. */
  put(object: Stored): Stored[] {
    const { kind, metadata, status }: Frozen<Seed> = object;
    if (kind === 'Namespace') this.#projects.set(metadata.name, metadata.labels?.[PROJECT_LABEL]);
    else if (kind === 'Seed')
      this.#expiries.set(metadata.name, Date.parse(status?.clientCertificateExpirationTimestamp ?? '') || Infinity);
    else return [];
    return this.#dependentsOf(`${kind}:${metadata.name}`);
  }

  remove(object: Stored): Stored[] {
    if (object.kind === 'Namespace') this.#projects.delete(object.metadata.name);
    if (object.kind === 'Seed') this.#expiries.delete(object.metadata.name);
    return this.#dependentsOf(this.#forget(object));
  }

  /** Expiry raises no event, so each read of the graph asks this. A timer would be late after a jump of the clock. */
  expired(): Stored[] {
    if (this.#clock.now() <= this.#validUntil) return [];
    this.#validUntil = Infinity;
    return [...this.#expiries.keys()].flatMap((seed) => this.#dependentsOf(`Seed:${seed}`));
  }

  #dependentsOf(about: string): Stored[] {
    return [...(this.#dependents.get(about)?.values() ?? [])];
  }

  #forget(object: Stored): string {
    const id = formatVertex(vertexOf(object));
    const about = this.#askedAbout.get(id);
    if (about === undefined) return id;
    this.#askedAbout.delete(id);
    const others = this.#dependents.get(about);
    if (others?.delete(id) && others.size === 0) this.#dependents.delete(about);
    return id;
  }
}
