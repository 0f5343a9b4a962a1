import { hash } from 'node:crypto';
import {
  controllerOf,
  formatKey,
  isRecord,
  jsonEqual,
  stringifyJson,
  type Frozen,
  type Kind,
  type KubeObject,
} from '@keelson/kube';
import { Pod, type PodTemplateSpec } from '@keelson/kube/kinds';
import type { MemoryRequest, Stored } from '../memory/index.js';

/** The field manager of the stand-in's writes. */
export const WORKLOADS = 'workloads';

/** What is in the cluster now. */
export interface ClusterView {
  list<T extends KubeObject>(kind: Kind<T>): readonly Frozen<T>[];
  /** In RFC 3339. */
  readonly now: string;
}

/** One write that a workload controller or a kubelet would make next. */
export interface Action extends MemoryRequest {
  /** A kubelet's, which takes time. */
  readonly isSlow?: boolean;
}

function pathOf({ group, apiVersion, plural }: Kind, namespace: string | undefined, ...rest: string[]): string {
  const steps = [group ? 'apis' : 'api', apiVersion, 'namespaces', namespace, plural, ...rest];
  return `/${steps.join('/')}?fieldManager=${WORKLOADS}`;
}

export function create(kind: Kind, object: Omit<Stored, 'apiVersion' | 'kind'>): Action {
  const body = stringifyJson({ apiVersion: kind.apiVersion, kind: kind.kind, ...object });
  return { method: 'POST', path: pathOf(kind, object.metadata.namespace), body };
}

export function patch(kind: Kind, { metadata }: Stored, changes: { metadata?: object; status?: object }): Action {
  const { namespace, name, resourceVersion } = metadata;
  const body = JSON.stringify({ ...changes, metadata: { ...changes.metadata, resourceVersion } });
  const path = pathOf(kind, namespace, name, ...(changes.status ? ['status'] : []));
  return { method: 'PATCH', path, contentType: 'application/merge-patch+json', body };
}

export function remove({ metadata: { namespace, name, uid } }: Frozen<Pod>): Action {
  const body = JSON.stringify({ preconditions: { uid }, gracePeriodSeconds: 0 });
  return { method: 'DELETE', path: pathOf(Pod, namespace, name), body };
}

/** A real server stores no zero, and times must not cause a write by themselves. */
function essence(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(essence);
  if (!isRecord(value)) return value;
  const kept = Object.entries(value).filter(([key, field]) => field && !/^last\w+Time$/.test(key));
  return Object.fromEntries(kept.map(([key, field]) => [key, essence(field)]));
}

/** Writes these fields of a status, if any differs. */
export function report(kind: Kind, object: Stored & { readonly status?: object }, status: object): Action[] {
  const stored = Object.fromEntries(Object.entries(object.status ?? {}).filter(([key]) => key in status));
  return jsonEqual(essence(stored), essence(status)) ? [] : [patch(kind, object, { status })];
}

export const condition = (type: string, holds: boolean, reason: string | undefined, now: string): object => ({
  type,
  status: holds ? 'True' : 'False',
  reason,
  lastTransitionTime: now,
});

export const digestOf = (value: unknown): string => hash('sha256', JSON.stringify(value) ?? '').slice(0, 10);

export const ownerReferenceTo = ({
  apiVersion,
  kind,
  metadata: { name, uid = '' },
}: Stored): KubeObject['metadata']['ownerReferences'] => [
  { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true },
];

export function podFrom(
  owner: Stored,
  template: Frozen<PodTemplateSpec>,
  name: string,
  labels: Record<string, string>,
): Frozen<Pod> {
  const { namespace } = owner.metadata;
  const metadata = { ...template.metadata, namespace, name, labels: { ...template.metadata?.labels, ...labels } };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...metadata, ownerReferences: ownerReferenceTo(owner) },
    spec: template.spec,
  };
}

export const podsOf = (view: ClusterView, { metadata }: Stored): Frozen<Pod>[] =>
  view.list(Pod).filter((pod) => controllerOf(pod)?.uid === metadata.uid);

/** The first name with this prefix and a number that no Pod has. */
export function freeName(view: ClusterView, { metadata: { namespace } }: Stored, prefix: string): string {
  const taken = new Set(view.list(Pod).map(({ metadata }) => formatKey(metadata)));
  for (let number = 0; ; number++) {
    const name = `${prefix}-${number}`;
    if (!taken.has(formatKey({ namespace, name }))) return name;
  }
}

export const hasEnded = ({ status }: Frozen<Pod>): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';
