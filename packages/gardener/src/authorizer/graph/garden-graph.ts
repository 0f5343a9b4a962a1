import { KeelsonError, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import { GARDEN_NAMESPACE } from './names.js';
import { Reachability, type VertexFilter } from './reachability.js';
import { TrackedSurroundings } from './surroundings.js';
import { vertexOf, type Vertex, type VertexEdges } from './vertex.js';
import { WATCHED } from './watched.js';

/** Which objects of the garden are related to which Seeds. */
export interface ResourceGraph {
  /** Whether every watched kind has been read in full, and is still followed. */
  readonly synced: boolean;
  /** The number of vertices. */
  readonly size: number;
  /** Whether a path leads from a vertex to the Seed. */
  reaches(from: Vertex, seed: string): boolean;
  /** Whether a vertex has any edge. */
  has(vertex: Vertex): boolean;
  /** A snapshot of the first `most` by type, namespace and name. What the filter gives must match exactly. */
  vertices(filter?: VertexFilter, most?: number): VertexEdges[];
}

/** Hears how long the graph's work took. */
export interface GraphTimings {
  update(kind: string, operation: 'CreateOrUpdate' | 'Create' | 'Delete', seconds: number): void;
  pathCheck(fromKind: string, toKind: string, seconds: number): void;
}

type Stored = Frozen<KubeObject>;

/** Depends only on the objects that it now holds and on the time, never on the order in which they came. */
export class GardenGraph implements ResourceGraph {
  /** Asks whoever feeds the graph whether it holds the garden as that is now. */
  isCurrent: () => boolean = () => false;
  readonly #clock: Clock;
  readonly #timings: GraphTimings | undefined;
  readonly #edges = new Reachability();
  readonly #surroundings: TrackedSurroundings;

  constructor(clock: Clock, timings?: GraphTimings) {
    this.#clock = clock;
    this.#timings = timings;
    this.#surroundings = new TrackedSurroundings(clock);
  }

  get synced(): boolean {
    return this.isCurrent();
  }

  get size(): number {
    return this.#current().size;
  }

  reaches(from: Vertex, seed: string): boolean {
    const began = this.#clock.monotonic();
    const found = this.#current().reaches(from, seed) || this.#reachesManagedBy(from, seed);
    this.#timings?.pathCheck(from.type, 'Seed', this.#secondsSince(began));
    return found;
  }

  has(vertex: Vertex): boolean {
    return this.#current().has(vertex);
  }

  vertices(filter?: VertexFilter, most?: number): VertexEdges[] {
    return this.#current().vertices(filter, most);
  }

  /** Takes a new object, or a new version of one. */
  put(object: Stored): void {
    const began = this.#clock.monotonic();
    for (const each of [object, ...this.#surroundings.put(object)]) this.#declare(each);
    const operation = object.kind === 'CertificateSigningRequest' ? 'Create' : 'CreateOrUpdate';
    this.#timings?.update(object.kind, operation, this.#secondsSince(began));
  }

  /** Drops the edges that an object declared. Those that others declared to it stay. */
  remove(object: Stored): void {
    const began = this.#clock.monotonic();
    this.#edges.declare(vertexOf(object), {});
    for (const each of this.#surroundings.remove(object)) this.#declare(each);
    this.#timings?.update(object.kind, 'Delete', this.#secondsSince(began));
  }

  /** A Seed leads on to whichever Seed hosts the Shoot of its ManagedSeed. The search grows with Seeds, and not with Shoots. */
  #reachesManagedBy(from: Vertex, seed: string): boolean {
    const found = new Set(this.#edges.seedsOf(from));
    for (const name of found) {
      for (const host of this.#edges.seedsOf({ type: 'ManagedSeed', namespace: GARDEN_NAMESPACE, name }))
        found.add(host);
    }
    return found.has(seed);
  }

  #declare(object: Stored): void {
    const watched = WATCHED.get(object.kind);
    if (!watched) throw new KeelsonError(`The graph has no edges for kind "${object.kind}". Add it to WATCHED.`);
    this.#edges.declare(vertexOf(object), watched.edges(object, this.#surroundings.of(object)));
  }

  #current(): Reachability {
    for (const object of this.#surroundings.expired()) this.#declare(object);
    return this.#edges;
  }

  #secondsSince(began: number): number {
    return (this.#clock.monotonic() - began) / 1000;
  }
}
