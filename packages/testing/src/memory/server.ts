import {
  ApiError,
  KeelsonError,
  resourceName,
  systemClock,
  type Frozen,
  type Kind,
  type KindName,
  type KubeObject,
  type ObjectKey,
  type Transport,
} from '@keelson/kube';
import type { ServerState, Steps } from './call.js';
import { ServedKinds, kindsOf } from './catalog.js';
import { inVersion } from './conversion.js';
import { discover } from './discovery.js';
import { callOf, dispatch } from './dispatch.js';
import { badRequest, failure, NotModelledError, replyOf } from './failures.js';
import { GarbageCollector } from './garbage.js';
import { parseRequest } from './route.js';
import { namespaceNamed, seed } from './seed.js';
import { Store } from './store.js';
import { MemoryTransport } from './transport.js';
import type {
  Admission,
  Commit,
  GarbageStep,
  MemoryReply,
  MemoryRequest,
  MemoryServerOptions,
  MemoryWatch,
  Stored,
  WatchSink,
} from './types.js';
import { closedWatch, watch } from './watch.js';

const ANONYMOUS = 'test';
const FIRST_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

/**
 * A Kubernetes API server in memory. Given the same clock, randomness and requests, it gives the same answers.
 *
 * A request that it does not model is answered with 501 and kept in `unmodelled`, since a controller would only retry.
 */
export class MemoryServer {
  /** @internal */
  admission: Admission | undefined;
  /** @internal */
  review: MemoryServerOptions['review'];
  /** @internal */
  containers: MemoryServerOptions['containers'];
  readonly #state: ServerState;
  readonly #collector: GarbageCollector;
  readonly #collectsItself: boolean;
  readonly #unmodelled: NotModelledError[] = [];

  constructor(options: MemoryServerOptions = {}) {
    const { kinds = [], objects = [], clock = systemClock, random = Math.random } = options;
    this.admission = options.admission;
    this.review = options.review;
    this.containers = options.containers;
    this.#state = {
      store: new Store(),
      catalog: new ServedKinds(),
      converters: new Map(),
      clock,
      random,
      uid: options.uid,
    };
    this.#collector = new GarbageCollector(this.#state);
    this.#collectsItself = options.garbageCollection !== 'manual';
    this.#state.store.listen(({ after, before }, { id }) => {
      if (id !== 'customresourcedefinitions.apiextensions.k8s.io' || !after) return;
      const crd = after as NonNullable<Kind['crd']>;
      if (crd.spec !== (before as Kind['crd'])?.spec) this.serve(...kindsOf(crd));
    });
    this.serve(...kinds);
    for (const name of FIRST_NAMESPACES) this.seed(namespaceNamed(name));
    for (const object of objects) this.seed(object);
  }

  /** The resourceVersion of the latest write. */
  get version(): number {
    return this.#state.store.version;
  }

  get unmodelled(): readonly NotModelledError[] {
    return this.#unmodelled;
  }

  /** Throws if any request so far was not modelled. */
  assertModelled(): void {
    if (this.#unmodelled[0]) throw this.#unmodelled[0];
  }

  /** A connection, for `start(app, { transport })` or `new Cluster({ transport })`. Commits name its user. */
  transport(user = ANONYMOUS): Transport {
    return new MemoryTransport({
      handle: (request) => this.handleAsync(request, user),
      watch: (request, sink) => this.watch(request, sink),
    });
  }

  /** @internal */
  handle(request: MemoryRequest, user = ANONYMOUS): MemoryReply {
    const steps = this.#answer(request, user);
    let step = steps.next();
    for (; !step.done; step = steps.next(step.value)) {
      if (!(step.value instanceof Promise)) continue;
      step.value.catch(() => {});
      throw new KeelsonError('Admission answered with a promise, which `handle` cannot wait for. Use `handleAsync`.');
    }
    return step.value;
  }

  /**
   * Like `handle`, but waits for admission. Where there is none, the request takes effect before this returns.
   * @internal
   */
  async handleAsync(request: MemoryRequest, user = ANONYMOUS): Promise<MemoryReply> {
    const steps = this.#answer(request, user);
    let step = steps.next();
    while (!step.done) {
      step = await Promise.resolve(step.value).then(
        (value) => steps.next(value),
        (error: unknown) => steps.throw(error),
      );
    }
    return step.value;
  }

  /**
   * Opens a watch. What it has to catch up on reaches the sink before this returns, and the rest as it is committed.
   * @internal
   */
  watch(request: MemoryRequest, sink: WatchSink): MemoryWatch {
    try {
      const route = parseRequest(request);
      if (route?.verb !== 'watch') throw badRequest('a watch is a GET of a collection, with watch=true');
      return watch(callOf(this.#state, route, request, ANONYMOUS), sink);
    } catch (error) {
      return { ...this.#refusal(error), ...closedWatch };
    }
  }

  /** Forgets all history: a watch or a list that goes on from an earlier version gets 410. Open watches stay open. */
  compact(): void {
    this.#state.store.compact();
  }

  /** @internal */
  serve(...kinds: readonly Kind[]): void {
    for (const kind of kinds) this.#state.catalog.add(kind);
  }

  /** @internal */
  convertWith(crd: string, convert: (object: KubeObject, apiVersion: string) => KubeObject): void {
    this.#state.converters.set(crd, convert);
  }

  /** @internal */
  kindOf(name: KindName): Kind | undefined {
    return this.#state.catalog.named(name)?.kind;
  }

  /**
   * Stores an object without admission or validation, in place of any with its name. Its status, UID, generation and
   * deletionTimestamp are kept, and its namespace is made if need be.
   */
  seed<T extends Stored>(object: T): T {
    return seed(this.#state, object) as T;
  }

  /** Reads a stored object without a request. */
  get<T extends KubeObject>(kind: Kind<T>, { namespace, name }: ObjectKey): Frozen<T> | undefined {
    const found = this.#state.store.get(resourceName(kind), {
      namespace: kind.namespaced ? namespace : undefined,
      name,
    });
    return found && (this.#asKind(kind, found) as Frozen<T>);
  }

  /** What is stored now, of one kind or of all. Nothing is copied, unless it is in another version. */
  list(): Stored[];
  list<T extends KubeObject>(kind: Kind<T>): Frozen<T>[];
  list(kind?: Kind): Stored[] {
    const { store } = this.#state;
    return kind ? Array.from(store.table(resourceName(kind)).values(), (one) => this.#asKind(kind, one)) : store.all();
  }

  /** Calls back after each write that changes something, until the returned function is called. */
  onCommit(listener: (commit: Commit) => void): () => void {
    return this.#state.store.listen((commit) => listener(commit));
  }

  /** What garbage collection could do next. Each step is one write, and may lead to more. */
  garbage(): GarbageStep[] {
    return this.#collector.steps();
  }

  #asKind(kind: Kind, object: Stored): Stored {
    const resource = object.apiVersion !== kind.apiVersion && this.#state.catalog.named(kind);
    return resource ? inVersion(this.#state, resource, object) : object;
  }

  *#answer(request: MemoryRequest, user: string): Steps<MemoryReply> {
    try {
      const route = parseRequest(request);
      if (!route) {
        if (request.method !== 'GET') throw new NotModelledError(`${request.method} ${request.path}`);
        return { status: 200, body: discover(this.#state.catalog, request.path) };
      }
      const reply = yield* dispatch(callOf(this.#state, route, request, user, this.admission), this);
      if (this.#collectsItself && request.method !== 'GET') this.#collector.collect();
      return reply;
    } catch (error) {
      return this.#refusal(error);
    }
  }

  #refusal(error: unknown): MemoryReply {
    if (error instanceof ApiError) return replyOf(error);
    if (!(error instanceof NotModelledError)) throw error;
    if (!this.#unmodelled.some(({ message }) => message === error.message)) this.#unmodelled.push(error);
    return replyOf(failure(501, 'NotModelled', error.message));
  }
}
