import { changedPaths, type Change, type Frozen, type KubeObject } from '@keelson/kube';

export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export interface ChangeCause {
  /** `own`: the reconciled object. `dependency`: something that it read. `mapped`: a source in `wakeOn`. */
  readonly type: 'own' | 'dependency' | 'mapped';
  readonly object: ObjectRef;
  readonly change: 'added' | 'changed' | 'deleted';
  /** Empty unless it `changed`. */
  readonly paths: readonly string[];
  readonly uid: string | undefined;
  /** The version that the change made. For a deletion, the last that the cache saw. */
  readonly resourceVersion: string | undefined;
}

/** Why a key is woken. It is for people: no reconciler sees it, and it holds no value of any object. */
export type Cause =
  | ChangeCause
  | { readonly type: 'source'; readonly source: string }
  | { readonly type: 'timer' | 'retry' | 'promotion' | 'resync' };

/** A cause, or what works it out. Many wakes are dropped, as echoes or as another replica's, and need no comparison. */
export type LazyCause = Cause | { (): Cause; readonly change?: Change<KubeObject> };

const NO_PATHS: readonly string[] = [];

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: Frozen<KubeObject>): ObjectRef {
  return { apiVersion, kind, namespace, name };
}

/** However many keys a change wakes, they share one cause. The function holds the objects, but its result does not. */
export function causeOf(type: ChangeCause['type'], change: Change<KubeObject>): () => Cause {
  const { old, object } = change;
  let cause: Cause | undefined;
  const lazy = (): Cause => {
    const latest = object ?? old;
    return (cause ??= {
      type,
      object: refOf(latest),
      change: old ? (object ? 'changed' : 'deleted') : 'added',
      paths: old && object ? changedPaths(old, object) : NO_PATHS,
      uid: latest.metadata.uid,
      resourceVersion: latest.metadata.resourceVersion,
    });
  };
  lazy.change = change;
  return lazy;
}
