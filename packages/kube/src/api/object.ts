/** An entry of `metadata.ownerReferences`. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: Record<string, unknown>;
}

/** An object's `metadata`. */
export interface ObjectMeta {
  name: string;
  namespace?: string;
  generateName?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

/** A Kubernetes object as it travels: plain JSON, with times as strings. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** Read-only at every depth, as cached objects are. */
export type Frozen<T> = T extends string | number | boolean | null | undefined
  ? T
  : unknown extends T
    ? T
    : { readonly [K in keyof T]: Frozen<T[K]> };

declare const written: unique symbol;

/** Marks a type whose objects may be written as W, because the API server fills in the rest. */
export interface WrittenAs<W> {
  /** Never set: it carries W to `Draft`. */
  readonly [written]?: W;
}

type Body<T> = { readonly [K in keyof T as Exclude<K, keyof KubeObject>]: Frozen<T[K]> };
type WrittenBody<T> = typeof written extends keyof T ? Body<NonNullable<T[typeof written]>> : never;

/** An object to send. The client fills in `apiVersion` and `kind`. */
export type Draft<T extends KubeObject> = (Body<T> | WrittenBody<T>) & {
  readonly apiVersion?: T['apiVersion'];
  readonly kind?: T['kind'];
  readonly metadata: Frozen<Partial<ObjectMeta>>;
};

/** Names one object of a known kind. An object's `metadata` is one. */
export interface ObjectKey {
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function formatKey({ namespace, name }: ObjectKey): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Splits `namespace/name`, or a bare `name`, into its parts. */
export function parseKey(key: string): ObjectKey {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** The owner that controls an object, if it has one. */
export function controllerOf(object: Frozen<KubeObject>): Frozen<OwnerReference> | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/** An entry of `status.conditions`, in Knative's shape or that of `metav1`. */
export interface Condition {
  type: string;
  status: 'True' | 'False' | 'Unknown';
  reason?: string;
  message?: string;
  lastTransitionTime?: string;
  /** Knative's shape only. Absent on the conditions that decide readiness. */
  severity?: string;
  /** The shape of `metav1` only. */
  observedGeneration?: number;
}
