import { causeOf, token, type Cause, type SharedInformer, type Token } from '@keelson/injection';
import { controllerOf, ownValue, type Change, type Frozen, type KubeObject, type ObjectKey } from '@keelson/kube';
import { map, mergeMap, type Observable } from 'rxjs';

/**
 * A request to run: a key (`namespace/name`, or its parts), or every object that passes a test. A key that names its
 * kind is dropped by the controllers of other kinds.
 */
export type Wake<T extends KubeObject = KubeObject> =
  | string
  | (ObjectKey & { readonly apiVersion?: string; readonly kind?: string })
  | {
      /** Runs every object that passes this test. */
      all(object: Frozen<T>): boolean;
    };

export type WakeKey = Exclude<Wake, { all: unknown }>;
type Keys = Token<Observable<WakeKey>>;

/** What a source from `wakeKeys` also tells: the objects that its keys come from. */
export interface KeyMapping {
  readonly objects: Pick<SharedInformer<KubeObject>, 'list' | 'changes'>;
  /** May throw. */
  keysOf(object: Frozen<KubeObject>): readonly WakeKey[];
}

/** What a source asks to run, and why. */
export interface Trigger<W = Wake> {
  readonly wake: W;
  readonly cause: Cause;
}

/** A source that knows the change behind each value that it emits. Piping it through an operator loses that. */
export interface WithTriggers<W = Wake> {
  readonly triggers: Observable<Trigger<W>>;
}

export const EVERY_KEY: Wake = { all: () => true };

function wakesFrom<T extends KubeObject, W>(
  { changes, selector }: SharedInformer<T>,
  wakesOf: (change: Change<T>) => readonly W[],
): Observable<W> & WithTriggers<W> {
  const triggers = changes.pipe(
    mergeMap((change) => {
      const cause = causeOf('mapped', change as Change<KubeObject>, selector);
      return wakesOf(change).map((wake) => ({ wake, cause }));
    }),
  );
  return Object.assign(triggers.pipe(map(({ wake }) => wake)), { triggers });
}

/** Runs the keys that `keysOf` gives for each changed object, as it was and as it is. */
export function wakeKeys<T extends KubeObject>(
  source: Token<SharedInformer<T>>,
  keysOf: (object: Frozen<T>) => readonly WakeKey[],
): Keys {
  return token(`keys from ${source.name}`, {
    inject: { source },
    create: (given) =>
      Object.assign(
        wakesFrom(given.source, ({ old, object }) => [old, object].flatMap((one) => (one ? keysOf(one) : []))),
        { objects: given.source, keysOf },
      ),
  });
}

/** Runs every key when an object that passes the test, as it was or as it is, comes, changes or goes. */
export function wakeWhen<T extends KubeObject>(
  source: Token<SharedInformer<T>>,
  test: (object: Frozen<T>) => boolean,
): Token<Observable<Wake>> {
  return token(`changes of ${source.name}`, {
    inject: { source },
    create: (given) =>
      wakesFrom(given.source, ({ old, object }) => ([old, object].some((one) => one && test(one)) ? [EVERY_KEY] : [])),
  });
}

/** Runs the owner that controls each changed object. `children(Kind)` needs no such wiring. */
export function wakeOwner<T extends KubeObject>(source: Token<SharedInformer<T>>): Keys {
  return wakeKeys(source, (object) => {
    const child = object as Frozen<KubeObject>;
    const owner = controllerOf(child);
    return owner ? [{ ...owner, namespace: child.metadata.namespace }] : [];
  });
}

/** Runs the key that each changed object names in its labels. Without a `namespace` label, its own namespace counts. */
export function wakeByLabel<T extends KubeObject>(
  source: Token<SharedInformer<T>>,
  keys: { readonly name: string; readonly namespace?: string },
): Keys {
  return wakeKeys(source, (object) => {
    const { labels, namespace: own } = (object as Frozen<KubeObject>).metadata;
    const name = ownValue(labels, keys.name);
    const namespace = keys.namespace ? ownValue(labels, keys.namespace) : own;
    return name && (namespace || !keys.namespace) ? [{ namespace, name }] : [];
  });
}

/** A service may well have `changes` and one or another of these, but only an informer has them all. */
const INFORMER_MEMBERS = [
  'kind',
  'changes',
  'statuses',
  'byIndex',
  'covers',
] satisfies (keyof SharedInformer<KubeObject>)[];

function isInformer(source: object): source is SharedInformer<KubeObject> {
  return INFORMER_MEMBERS.every((member) => member in source);
}

/** Runs every object, or those that pass `filter`, in the slow lane whenever an informer or an Observable emits. */
export function wakeAll<T extends KubeObject>(
  source: Token<Observable<unknown> | { readonly changes: Observable<unknown> }>,
  filter: (object: Frozen<T>) => boolean = (): boolean => true,
): Token<Observable<Wake<T>>> {
  return token(`resync on ${source.name}`, {
    inject: { source },
    create: ({ source: from }) => {
      const wake = { all: filter };
      if (isInformer(from)) return wakesFrom<KubeObject, Wake<T>>(from, () => [wake]);
      return ('changes' in from ? from.changes : from).pipe(map(() => wake));
    },
  });
}
