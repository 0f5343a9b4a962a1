import type { Cluster, Draft, Frozen, Kind, KubeObject, ObjectKey } from '@keelson/kube';
import type { StartOptions } from '@keelson/runtime';
import type { MemoryServerOptions } from '../memory/index.js';

/** Some fields of a value, at any depth. `null` says that a field is absent, and a RegExp can stand for text. */
export type Fields<T> = T extends readonly (infer Item)[]
  ? readonly Fields<Item>[]
  : T extends object
    ? { readonly [K in keyof T]?: Fields<T[K]> | null }
    : T | (T extends string ? RegExp : never);

type Named<T, Name> = Fields<T> & { readonly metadata: Name };

/** What a run must do to one object. `created`, `updated` and `deleted` make these. */
export interface ExpectedChange {
  readonly type: 'created' | 'updated' | 'deleted';
  readonly fields: Frozen<KubeObject>;
}

/** An Event that a run must send. */
export interface ExpectedEvent {
  readonly type?: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message?: string | RegExp;
}

/** All that one run does. What is left out must not happen. */
export interface ExpectedRun {
  /** In any order. */
  readonly changes?: readonly ExpectedChange[];
  /** In order, with the shell's own `FinalizerUpdate`, and its Warning for an error. */
  readonly events?: readonly ExpectedEvent[];
  /** Part of the message of what the run throws. */
  readonly error?: string | RegExp;
  /** The error is not retried. */
  readonly permanent?: boolean;
  readonly requeueAfterMs?: number;
}

/** Requests of the first run that get an error in place of an answer. */
export interface InjectedFailure {
  readonly verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'apply' | 'delete';
  readonly kind: Kind;
  /** The shell saves status with `patch` on `status`. */
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  /** From 400 to 599. Default: 500. */
  readonly status?: number;
  /** How many requests fail. Default: all that match. */
  readonly times?: number;
}

/** One case of a table test: the objects that exist, and what a run must do to them. */
export interface Row extends Pick<StartOptions, 'overrides' | 'namespace' | 'systemNamespace'> {
  /** For your test runner. */
  readonly title?: string;
  /** What exists. Each is pruned and defaulted, and keeps its status, UID and deletion timestamp. */
  readonly objects?: readonly Frozen<KubeObject>[];
  /** Custom kinds to serve, besides those whose CRDs the program installs. */
  readonly kinds?: readonly Kind[];
  /** Answers reviews, such as a SubjectAccessReview, as for a `MemoryServer`. */
  readonly review?: MemoryServerOptions['review'];
  /** Answers requests for logs, and commands in Pods. */
  readonly containers?: MemoryServerOptions['containers'];
  /** `namespace/name`. Needed when there is more than one key to run. */
  readonly key?: string;
  /** Needed when more than one controller has the key. */
  readonly controller?: string;
  /** The key names no object, as after a deletion. */
  readonly gone?: boolean;
  /** The key first runs until it has nothing more to do. Then this changes the cluster, and the row begins. */
  afterSettling?(cluster: Cluster): Promise<unknown>;
  readonly failures?: readonly InjectedFailure[];
  /** A list describes several runs in turn. `{}` expects a run that does nothing. */
  readonly want: ExpectedRun | readonly ExpectedRun[];
}

function complete({ apiVersion, kind, namespaced }: Kind, fields: { readonly metadata: object }): KubeObject {
  const { namespace = namespaced ? 'default' : undefined, ...rest } = fields.metadata as KubeObject['metadata'];
  return { ...fields, apiVersion, kind, metadata: { ...rest, ...(namespace && { namespace }) } };
}

/** An object to start from. Here and in the expected changes, the namespace is `default` unless you name one. */
export function objectOf<T extends KubeObject>(
  kind: Kind<T>,
  draft: NoInfer<Draft<T>> & { readonly metadata: { readonly name: string } },
): T {
  return complete(kind, draft) as T;
}

/** The run creates an object with these fields. It may have others. */
export function created<T extends KubeObject>(
  kind: Kind<T>,
  fields: Named<NoInfer<T>, { readonly name: string } | { readonly generateName: string }>,
): ExpectedChange {
  return { type: 'created', fields: complete(kind, fields) };
}

/** The run changes these fields, and no others. A list is given whole, but its items only in part. */
export function updated<T extends KubeObject>(
  kind: Kind<T>,
  fields: Named<NoInfer<T>, { readonly name: string }>,
): ExpectedChange {
  return { type: 'updated', fields: complete(kind, fields) };
}

/** The run deletes the object, or lets it go by removing its last finalizer. */
export function deleted(kind: Kind, { namespace, name }: ObjectKey): ExpectedChange {
  return { type: 'deleted', fields: complete(kind, { metadata: { namespace, name } }) };
}
