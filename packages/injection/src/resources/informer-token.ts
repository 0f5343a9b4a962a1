import {
  abortable,
  formatScope,
  resourceName,
  type InformerOptions,
  type Kind,
  type KubeObject,
  type LabelSelector,
  type Metadata,
} from '@keelson/kube';
import { describeScope, ForeignKind, permissionsFor, type ResourceScope } from '../container/declarations.js';
import { cluster, logger, settings } from '../environment.js';
import { describeView, informerPool } from './informer-pool.js';
import { recordingInformer, type SharedInformer } from './recording-informer.js';
import type { ProviderWithRunView } from '../run.js';
import { asToken, isToken, sharedToken, token, type Token } from '../container/token.js';

/** What to watch of a kind, and what to keep of each object. */
export type WatchOptions<T extends KubeObject, View extends KubeObject = T> = Omit<
  InformerOptions<T, View>,
  'namespace' | 'selector'
> &
  ResourceScope & {
    /** A label selector, or a token that gives one at start-up. */
    readonly selector?: LabelSelector | Token<LabelSelector> | undefined;
  };

/** The objects of a watch, given its `metadataOnly`. Overloads could say the same, but give worse compiler errors. */
export type WatchedObject<T extends KubeObject, Only> = [Only] extends [true] ? Metadata<T> : T;

/**
 * Every informer starts after this token. A program with conversion webhooks provides it, so that no cache is filled
 * before the API server can convert the program's kinds.
 */
export const conversions: Token<void> = token('conversions', { value: undefined });

interface HeldInformer {
  readonly cache: SharedInformer<KubeObject>;
  start(): Promise<void>;
  stop(): Promise<void>;
}

function describeWatch(kind: Kind, { selector, fields, ...scope }: WatchOptions<KubeObject>): string {
  const filter = isToken(selector)
    ? `${formatScope({ fields })} with ${selector.name}`
    : formatScope({ selector, fields });
  return resourceName(kind) + describeScope(scope) + filter;
}

/** The shared cache of a kind and its changes, full before anything that injects it starts. Reads are not tracked. */
export function informer<
  T extends KubeObject,
  Only extends boolean = false,
  View extends KubeObject = WatchedObject<T, Only>,
>(
  kind: Kind<T>,
  options?: WatchOptions<WatchedObject<T, Only>, View> & { readonly metadataOnly?: Only },
): Token<SharedInformer<View>>;
export function informer(kind: Kind, options: WatchOptions<KubeObject> = {}): Token<SharedInformer<KubeObject>> {
  const name = options.fields?.['metadata.name'];
  const selectorToken = isToken(options.selector) && options.selector;
  const key = [kind.version, options.namespace, options.cluster, selectorToken, describeView(options)];
  // This token owns the informer. The one returned hands it out, without the means to stop it.
  const owner = sharedToken(`informer(${describeWatch(kind, options)})`, key, {
    inject: {
      pool: informerPool,
      from: options.cluster ?? cluster,
      namespace: asToken<string | undefined>(options.namespace),
      selector: asToken<LabelSelector | undefined>(options.selector),
      settings,
      log: logger,
      conversions,
    },
    create: ({ pool, from, selector, log, ...given }): HeldInformer => {
      const namespaces = !kind.namespaced
        ? []
        : given.namespace
          ? [given.namespace]
          : (given.settings.namespaces ?? []);
      if (namespaces.length > 1) {
        const cache = pool.acquireSeveral(from, kind, { ...options, namespace: undefined, selector }, namespaces);
        const waits = (error: unknown): void =>
          log.warn('Cannot read a namespace; going on without it until that works', { error });
        return { cache, start: () => cache.start(waits), stop: () => pool.releaseSeveral(cache) };
      }
      const cache = pool.acquire(from, kind, { ...options, namespace: namespaces[0], selector });
      return { cache, start: () => cache.start(), stop: () => pool.release(cache) };
    },
    start: (made, signal) => abortable(made.start(), signal),
    stop: (made) => made.stop(),
    declares: [
      ...permissionsFor(kind, ['list', 'watch'], { ...options, names: typeof name === 'string' ? [name] : undefined }),
      ...(kind.standIn && !options.cluster ? [new ForeignKind(kind)] : []),
    ],
  });
  const provider: ProviderWithRunView<SharedInformer<KubeObject>, { owner: typeof owner }> = {
    inject: { owner },
    create: (given) => given.owner.cache,
    inRun: recordingInformer,
  };
  return sharedToken(owner.name, [owner], provider);
}
