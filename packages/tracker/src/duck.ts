import type { KindName, KubeObject, LabelSelector, ObjectMeta } from '@keelson/kube';
import type { PodSpec } from '@keelson/kube/kinds';

declare const duckType: unique symbol;

/** A shape that many kinds share. Nothing checks an object against it, so its fields should be optional. */
export interface Duck<T extends KubeObject = KubeObject> {
  readonly duck: string;
  /** Never set: it carries T from declaration to use. */
  readonly [duckType]?: T;
}

/** Makes a duck type, with which a `lookup` reads any kind that has this shape. */
export function defineDuck<T extends KubeObject>(name: string): Duck<T> {
  return Object.freeze({ duck: name });
}

/** Names one object of any kind, or several by their labels. */
export type Reference = KindName & { readonly namespace?: string | undefined } & (
    | { readonly name: string; readonly selector?: undefined }
    | { readonly selector: LabelSelector; readonly name?: undefined }
  );

/** Any kind with a pod template at `spec.template`. */
export interface PodSpecable extends KubeObject {
  spec?: { template?: { metadata?: Partial<ObjectMeta>; spec?: PodSpec } };
}
/** The duck type of any kind that has `spec.template`. */
export const PodSpecable: Duck<PodSpecable> = defineDuck('PodSpecable');
