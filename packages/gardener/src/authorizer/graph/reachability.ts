import { KeelsonError } from '@keelson/kube';
import { Multiset } from './multiset.js';
import {
  compareVertices,
  formatVertex,
  VERTEX_TYPES,
  type Edges,
  type Vertex,
  type VertexEdges,
  type VertexType,
} from './vertex.js';

const NONE: readonly Node[] = [];

/**
 * A vertex is itself the bag of the Seeds that it leads to, each counted once for each outgoing neighbour on the way.
 * In a large garden, a bag kept apart would cost each question one more miss of the processor's cache.
 */
class Node extends Multiset<Node> implements Vertex {
  /** An edge counts once for each time that it is declared. */
  incoming: Multiset<Node> | undefined;
  readonly outgoing: Multiset<Node> = new Multiset();
  /** The edges that this vertex's own object declares. Nothing else can take them away. */
  from: readonly Node[] = NONE;
  to: readonly Node[] = NONE;
  readonly type: VertexType;
  readonly namespace: string;
  readonly name: string;

  constructor(type: VertexType, namespace: string, name: string) {
    super();
    this.type = type;
    this.namespace = namespace;
    this.name = name;
    if (type === 'Seed') this.count(this, 1);
  }
}

export type VertexFilter = { readonly [K in keyof Vertex]?: string | undefined };

const plain = ({ type, namespace, name }: Vertex): Vertex => ({ type, namespace, name });
const listed = (nodes: Multiset<Node> | undefined): Vertex[] =>
  nodes?.members().map(plain).toSorted(compareVertices) ?? [];
const same = (a: readonly Node[], b: readonly Node[]): boolean =>
  a.length === b.length && a.every((node, index) => node === b[index]);

function* inOrder<T>(map: ReadonlyMap<string, T>, only: string | undefined): Generator<T> {
  for (const key of only ? [only] : [...map.keys()].toSorted()) {
    const value = map.get(key);
    if (value) yield value;
  }
}

function assertForward(from: Vertex | undefined, to: Vertex | undefined): void {
  if (!from || !to || VERTEX_TYPES.indexOf(from.type) < VERTEX_TYPES.indexOf(to.type)) return;
  throw new KeelsonError(
    `An edge from ${formatVertex(from)} to ${formatVertex(to)} could close a cycle. Keep to the order of VERTEX_TYPES.`,
  );
}

/**
 * A graph in which each vertex knows the Seeds that it leads to.
 *
 * A search from a CloudProfile would have to visit every Shoot before it could refuse. Here a question is a look-up,
 * and a change travels back only through vertices that gain their first path to a Seed or lose their last. Counting
 * is sound because there is no cycle, whose members could keep each other's counts up.
 */
export class Reachability {
  /** By type, namespace and name. */
  readonly #nodes = Object.fromEntries(VERTEX_TYPES.map((type) => [type, new Map()])) as Record<
    VertexType,
    Map<string, Map<string, Node>>
  >;
  #size = 0;

  get size(): number {
    return this.#size;
  }

  reaches(from: Vertex, seed: string): boolean {
    const target = this.#find({ type: 'Seed', namespace: '', name: seed });
    return !!target && !!this.#find(from)?.has(target);
  }

  has(vertex: Vertex): boolean {
    return !!this.#find(vertex);
  }

  /** The Seeds that a vertex leads to. */
  seedsOf(vertex: Vertex): string[] {
    return (
      this.#find(vertex)
        ?.members()
        .map(({ name }) => name) ?? []
    );
  }

  /** Replaces the edges that an object declares. A vertex lasts as long as it has an edge. */
  declare(owner: Vertex, { from = [], to = [] }: Edges): void {
    for (const vertex of from) assertForward(vertex, owner);
    for (const vertex of to) assertForward(owner, vertex);
    const node = this.#ensure(owner);
    const [oldFrom, oldTo] = [node.from, node.to];
    const [newFrom, newTo] = [this.#ensureAll(from), this.#ensureAll(to)];
    // Adding comes first, so that an edge which stays never counts down to zero.
    if (!same(newFrom, oldFrom)) {
      node.from = newFrom;
      for (const other of newFrom) this.#countEdge(other, node, 1);
      for (const other of oldFrom) this.#countEdge(other, node, -1);
      for (const other of oldFrom) this.#dropIfAlone(other);
    }
    if (!same(newTo, oldTo)) {
      node.to = newTo;
      for (const other of newTo) this.#countEdge(node, other, 1);
      for (const other of oldTo) this.#countEdge(node, other, -1);
      for (const other of oldTo) this.#dropIfAlone(other);
    }
    this.#dropIfAlone(node);
  }

  /** Walks in sorted order, so that a limit also spares the work on the rest. */
  vertices(filter: VertexFilter = {}, most: number = Infinity): VertexEdges[] {
    const found: VertexEdges[] = [];
    for (const type of VERTEX_TYPES.toSorted()) {
      if (filter.type && filter.type !== type) continue;
      for (const names of inOrder(this.#nodes[type], filter.namespace)) {
        for (const node of inOrder(names, filter.name)) {
          if (found.length >= most) return found;
          found.push({ ...plain(node), incoming: listed(node.incoming), outgoing: listed(node.outgoing) });
        }
      }
    }
    return found;
  }

  #countEdge(from: Node, to: Node, step: 1 | -1): void {
    from.outgoing.count(to, step);
    if (!(to.incoming ??= new Multiset()).count(from, step)) return;
    for (const seed of to.members()) this.#countPath(from, seed, step);
  }

  #countPath(node: Node, seed: Node, step: 1 | -1): void {
    if (!node.count(seed, step) || !node.incoming) return;
    for (const earlier of node.incoming.members()) this.#countPath(earlier, seed, step);
  }

  #find({ type, namespace, name }: Vertex): Node | undefined {
    return this.#nodes[type].get(namespace)?.get(name);
  }

  #ensureAll(vertices: readonly (Vertex | undefined)[]): readonly Node[] {
    const nodes = vertices.filter((vertex) => vertex !== undefined).map((vertex) => this.#ensure(vertex));
    return nodes.length > 0 ? nodes : NONE;
  }

  #ensure({ type, namespace, name }: Vertex): Node {
    let names = this.#nodes[type].get(namespace);
    if (!names) this.#nodes[type].set(namespace, (names = new Map()));
    let node = names.get(name);
    if (node) return node;
    node = new Node(type, namespace, name);
    names.set(name, node);
    this.#size++;
    return node;
  }

  #dropIfAlone({ type, namespace, name, incoming, outgoing }: Node): void {
    if (!outgoing.empty || (incoming && !incoming.empty)) return;
    const names = this.#nodes[type].get(namespace);
    if (!names?.delete(name)) return;
    this.#size--;
    if (names.size === 0) this.#nodes[type].delete(namespace);
  }
}
