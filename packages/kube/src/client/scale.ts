import type { ObjectMeta } from '../api/object.js';

/** What the `scale` subresource says of an object. */
export interface Scale {
  /** How many replicas are wanted. */
  readonly replicas: number;
  /** How many there are. */
  readonly currentReplicas: number;
  /** The label selector of its Pods, as text. */
  readonly selector: string | undefined;
  /** The object's. Give it to `setScale` to fail with a conflict if the object has changed since. */
  readonly resourceVersion: string | undefined;
}

interface ScaleObject {
  readonly metadata: ObjectMeta;
  readonly spec?: { readonly replicas?: number };
  readonly status?: { readonly replicas?: number; readonly selector?: string };
}

/** The server leaves out a count of zero. */
export function scaleOf(reply: unknown): Scale {
  const { metadata, spec, status } = reply as ScaleObject;
  const { resourceVersion } = metadata;
  return {
    replicas: spec?.replicas ?? 0,
    currentReplicas: status?.replicas ?? 0,
    selector: status?.selector,
    resourceVersion,
  };
}
