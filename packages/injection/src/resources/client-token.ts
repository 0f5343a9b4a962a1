import {
  resourceName,
  type Client,
  type ClientContext,
  type Cluster,
  type Kind,
  type KubeObject,
  type RequestInterceptor,
  type Write,
} from '@keelson/kube';
import {
  describeScope,
  permissionsFor,
  type Permission,
  type ResourceScope,
  type Resource,
} from '../container/declarations.js';
import { cluster } from '../environment.js';
import { informerPool } from './informer-pool.js';
import { currentRun, type Run, type ProviderWithRunView } from '../run.js';
import { sharedToken, type Token } from '../container/token.js';
import { runObserver, type RunObserver } from '../observer.js';

/** The client methods that each verb gives. */
interface Methods {
  get: 'get';
  list: 'list';
  listMetadata: 'listMetadata';
  create: 'create';
  update: 'update';
  patch: 'patch' | 'jsonPatch';
  modify: 'modify';
  apply: 'apply';
  delete: 'delete';
  status: 'updateStatus' | 'patchStatus';
  scale: 'getScale' | 'setScale';
  token: 'createSubresource';
}

/**
 * What a `client` may be allowed to do. `patch` includes `jsonPatch`, `status` gives `updateStatus` and `patchStatus`,
 * and `token` gives `createSubresource` on a ServiceAccount.
 */
export type Verb = keyof Methods;

/** A client with only the methods of some verbs. */
export type ClientWith<T extends KubeObject, V extends Verb> = Pick<Client<T>, Methods[V]>;

export interface ClientOptions<V extends string = Verb> extends ResourceScope {
  readonly verbs: readonly V[];
  /** Limits the permission to these objects. Kubernetes cannot limit `create` or `list` so. */
  readonly names?: readonly string[];
  /**
   * A client that writes belongs to one run, and stops writing when its replica loses the key. With this it is a
   * singleton instead, which writes on every replica, and whose writes no reconcile waits to see.
   */
  readonly anyReplica?: boolean;
}

function permissionsOf(kind: Resource, options: ClientOptions<Verb>): Permission[] {
  return options.verbs.flatMap((verb) => {
    switch (verb) {
      case 'status':
        return permissionsFor(kind, ['update', 'patch'], {
          ...options,
          subresource: kind.status?.subresource === false ? undefined : 'status',
        });
      case 'scale':
        return permissionsFor(kind, ['get', 'patch'], { ...options, subresource: 'scale' });
      case 'modify':
        return permissionsFor(kind, ['get', 'update'], options);
      case 'token':
        return permissionsFor(kind, ['create'], { ...options, subresource: 'token' });
      case 'listMetadata':
        return permissionsFor(kind, ['list'], { ...options, names: undefined });
      case 'apply':
        return permissionsFor(kind, ['create', 'patch'], options);
      case 'create':
      case 'list':
        return permissionsFor(kind, [verb], { ...options, names: undefined });
      default:
        // Updating a cached Secret first gets it, to restore the last-applied annotation that the cache drops.
        return permissionsFor(
          kind,
          verb === 'update' && resourceName(kind) === 'secrets' ? ['get', verb] : [verb],
          options,
        );
    }
  });
}

/** Stops a client when its run ends, and keeps the key out of the queue until the caches show each write. */
class RunBoundContext implements ClientContext {
  readonly #run: Run;

  constructor(run: Run, caughtUp: (write: Write) => Promise<unknown>) {
    this.#run = run;
    Object.assign(
      this,
      run.clientContext((write) => run.holdKeyUntil(write.then(caughtUp))),
    );
  }

  /** A getter, because a run makes its signal on first use and most runs send nothing. */
  get signal(): AbortSignal {
    return this.#run.signal;
  }

  beforeWrite(): void {
    this.#run.assertMayWrite();
  }
}

/** For each singleton client, a function that makes an equal client with another context. */
const clientFactories = new WeakMap<object, (context: ClientContext) => unknown>();

/** Any value that is not a singleton client is returned as it is. */
function withContext<T>(value: T, context: ClientContext): T {
  return (clientFactories.get(value as object)?.(context) as T | undefined) ?? value;
}

/** A copy of some injected values, in which each client sends its requests through the interceptor. */
export function clientsUnder<Values extends object>(interceptor: RequestInterceptor, values: Values): Values {
  const entries = Object.entries(values).map(([name, value]) => [name, withContext<unknown>(value, { interceptor })]);
  return Object.fromEntries(entries) as Values;
}

/** A singleton client serves many runs and admission requests, so it asks the observer which one is active. */
function sharedContext(observer: RunObserver): ClientContext {
  return {
    get interceptor() {
      return observer.activeInstrumentation?.();
    },
  };
}

/** Gives the client of a kind that is only known at run time. */
export type Clients<V extends Verb> = <T extends KubeObject>(kind: Kind<T>) => ClientWith<T, V>;

export function clientToken<Value extends object>(
  functionName: string,
  kinds: readonly Resource[],
  options: ClientOptions<string>,
  declares: readonly Permission[],
  make: (target: Cluster, context?: ClientContext) => Value,
): Token<Value> {
  const name = `${functionName}(${kinds.map(resourceName).join(', ')}${describeScope(options)}: ${options.verbs.toSorted().join(', ')})`;
  const key = [
    kinds.map(({ version }) => version),
    options.namespace,
    options.cluster,
    options.names,
    !!options.anyReplica,
  ];
  const target = options.cluster ?? cluster;
  if (options.anyReplica || options.verbs.every((verb) => ['get', 'list', 'listMetadata'].includes(verb))) {
    const provider: ProviderWithRunView<Value, { target: Token<Cluster>; observer: Token<RunObserver> }> = {
      declares,
      inject: { target, observer: runObserver },
      create(given) {
        const made = make(given.target, sharedContext(given.observer));
        clientFactories.set(made, (context) => make(given.target, context));
        return made;
      },
      inRun: (made, run) => withContext(made, run.clientContext()),
    };
    return sharedToken(name, key, provider);
  }
  return sharedToken(name, key, {
    declares,
    scope: 'run',
    inject: { target, pool: informerPool, run: currentRun },
    create: ({ target: to, pool, run }) => make(to, new RunBoundContext(run, (write) => pool.caughtUp(to, write))),
  });
}

/**
 * Live reads and writes of a kind. The verbs decide both its methods and the program's RBAC rules.
 *
 * @example
 * ```ts
 * // With `inject: { pods: client(Pod, { verbs: ['delete'] }) }`:
 * await pods.delete({ namespace, name });
 * ```
 */
export function client<T extends KubeObject, V extends Verb>(
  kind: Kind<T>,
  options: ClientOptions<V>,
): Token<ClientWith<T, V>> {
  return clientToken('client', [kind], options, permissionsOf(kind, options), (target, context) =>
    target.client(kind, context),
  );
}

/** As `client`, for kinds that users' objects name. RBAC rules are made for `kinds`; any other needs its own grant. */
export function clients<V extends Verb>(kinds: readonly Resource[], options: ClientOptions<V>): Token<Clients<V>> {
  return clientToken<Clients<V>>(
    'clients',
    kinds,
    options,
    kinds.flatMap((kind) => permissionsOf(kind, options)),
    (target, context) => (kind) => target.client(kind, context),
  );
}
