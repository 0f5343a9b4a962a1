import { KeelsonError, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import type { Seed } from '../../kinds/index.js';
import { Reachability, type VertexFilter } from './reachability.js';
import type { Vertex, VertexEdges, VertexType } from './vertex.js';
import { WATCHED } from './watched.js';

/** Which objects of the garden are related to which Seeds. */
export interface ResourceGraph {
  /** Whether every watched kind has been read in full, and is still followed. */
  readonly synced: boolean;
  /** The number of vertices. */
  readonly size: number;
  /** Whether a path leads from a vertex to the Seed. */
  reaches(from: Vertex, seed: string): boolean;
  /** A snapshot of the first `most` by type, namespace and name. What the filter gives must match exactly. */
  vertices(filter?: VertexFilter, most?: number): VertexEdges[];
}

/** Hears how long the graph's work took. */
export interface GraphTimings {
  update(kind: string, operation: 'CreateOrUpdate' | 'Create' | 'Delete', seconds: number): void;
  pathCheck(fromKind: string, toKind: string, seconds: number): void;
}

type Stored = Frozen<KubeObject>;

const vertexOf = ({ kind, metadata }: Stored): Vertex => ({
  type: kind as VertexType,
  namespace: metadata.namespace ?? '',
  name: metadata.name,
});

/** Depends only on the objects that it now holds and on the time, never on the order in which they came. */
export class GardenGraph implements ResourceGraph {
  /** Asks whoever feeds the graph whether it holds the garden as that is now. */
  isCurrent: () => boolean = () => false;
  readonly #clock: Clock;
  readonly #timings: GraphTimings | undefined;
  readonly #edges = new Reachability();
  /** When each Seed's certificate expires. */
  readonly #expiries = new Map<string, number>();
  /** By name, then namespace. */
  readonly #managedSeeds = new Map<string, Map<string, Stored>>();
  /** Until this time, no certificate that was taken as valid expires. */
  #validUntil = Infinity;

  constructor(clock: Clock, timings?: GraphTimings) {
    this.#clock = clock;
    this.#timings = timings;
  }

  get synced(): boolean {
    return this.isCurrent();
  }

  get size(): number {
    return this.#current().size;
  }

  reaches(from: Vertex, seed: string): boolean {
    const began = this.#clock.monotonic();
    const found = this.#current().reaches(from, seed);
    this.#timings?.pathCheck(from.type, 'Seed', this.#secondsSince(began));
    return found;
  }

  vertices(filter?: VertexFilter, most?: number): VertexEdges[] {
    return this.#current().vertices(filter, most);
  }

  /** Takes a new object, or a new version of one. */
  put(object: Stored): void {
    const began = this.#clock.monotonic();
    const { type, namespace, name } = vertexOf(object);
    this.#declare(object);
    if (type === 'Seed') {
      const expiry = Date.parse((object as Frozen<Seed>).status?.clientCertificateExpirationTimestamp ?? '');
      this.#expiries.set(name, Number.isNaN(expiry) ? Infinity : expiry);
      this.#reviewBootstrap(name);
    } else if (type === 'ManagedSeed') {
      this.#managedSeeds.set(name, (this.#managedSeeds.get(name) ?? new Map<string, Stored>()).set(namespace, object));
    }
    const operation = type === 'CertificateSigningRequest' ? 'Create' : 'CreateOrUpdate';
    this.#timings?.update(type, operation, this.#secondsSince(began));
  }

  /** Drops the edges that an object declared. Those that others declared to it stay. */
  remove(object: Stored): void {
    const began = this.#clock.monotonic();
    const vertex = vertexOf(object);
    const { type, namespace, name } = vertex;
    this.#edges.declare(vertex, {});
    if (type === 'Seed') {
      this.#expiries.delete(name);
      this.#reviewBootstrap(name);
    } else if (type === 'ManagedSeed') {
      const namesakes = this.#managedSeeds.get(name);
      if (namesakes?.delete(namespace) && namesakes.size === 0) this.#managedSeeds.delete(name);
    }
    this.#timings?.update(type, 'Delete', this.#secondsSince(began));
  }

  #declare(object: Stored): void {
    const watched = WATCHED.get(object.kind);
    if (!watched) throw new KeelsonError(`The graph has no edges for kind "${object.kind}". Add it to WATCHED.`);
    const needsCertificate = object.kind === 'ManagedSeed' && this.#needsCertificate(object.metadata.name);
    this.#edges.declare(vertexOf(object), watched.edges(object, needsCertificate));
  }

  #needsCertificate(seed: string): boolean {
    const expiry = this.#expiries.get(seed);
    if (expiry === undefined || expiry < this.#clock.now()) return true;
    this.#validUntil = Math.min(this.#validUntil, expiry);
    return false;
  }

  #reviewBootstrap(seed: string): void {
    for (const managedSeed of this.#managedSeeds.get(seed)?.values() ?? []) this.#declare(managedSeed);
  }

  /** Expiry raises no event, so each read looks at the clock. A timer would be late after a jump of the clock. */
  #current(): Reachability {
    if (this.#clock.now() > this.#validUntil) {
      this.#validUntil = Infinity;
      for (const seed of this.#managedSeeds.keys()) this.#reviewBootstrap(seed);
    }
    return this.#edges;
  }

  #secondsSince(began: number): number {
    return (this.#clock.monotonic() - began) / 1000;
  }
}
