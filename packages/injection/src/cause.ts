import { changedPaths, type Change, type KubeObject } from '@keelson/kube';

/** Names one object of any kind. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** A change of an object that enqueued a key. */
export interface ChangeCause {
  /** `own`: the reconciled object. `dependency`: something that it read. `mapped`: a source in `wakeOn`. */
  readonly type: 'own' | 'dependency' | 'mapped';
  readonly object: ObjectRef;
  readonly change: 'added' | 'changed' | 'deleted';
  /** The fields that differ. Empty unless the object `changed`. */
  readonly paths: readonly string[];
  /**
   * The selector of the cache that reported the change, if the object may only have come to match it (`added`) or ceased to
   * (`deleted`). A watch reports those as it does a creation and a deletion.
   */
  readonly selector?: string | undefined;
  readonly uid: string | undefined;
  /** The version that the change made. For a deletion, the last that the cache saw. */
  readonly resourceVersion: string | undefined;
  /** @internal The object before and after. It is not enumerable, so that logging a cause shows no value. */
  readonly event?: Change<KubeObject>;
}

/** Why a key was enqueued. No reconciler sees it, and it shows no value of any object. */
export type Cause =
  | ChangeCause
  | { readonly type: 'source'; readonly source: string }
  | { readonly type: 'timer' | 'retry' | 'promotion' | 'resync' };

/** The objects are compared only when `paths` is first read, since many changes enqueue nothing on this replica. */
export function causeOf(type: ChangeCause['type'], event: Change<KubeObject>, selector?: string): ChangeCause {
  const { old, object } = event;
  const { apiVersion, kind, metadata } = object ?? old;
  const cause: ChangeCause = {
    type,
    object: { apiVersion, kind, namespace: metadata.namespace, name: metadata.name },
    change: old ? (object ? 'changed' : 'deleted') : 'added',
    paths: [],
    selector: (old && object) || metadata.deletionTimestamp ? undefined : selector,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
  };
  let paths: readonly string[] | undefined;
  if (old && object) Object.defineProperty(cause, 'paths', { get: () => (paths ??= changedPaths(old, object)) });
  return Object.defineProperty(cause, 'event', { value: event });
}
