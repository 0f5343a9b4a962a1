import { clients, clock, currentRun, systemNamespace, type Injected } from '@keelson/injection';
import type { Frozen, KubeObject } from '@keelson/kube';
import { Secret } from '@keelson/kube/kinds';
import { lookup, PodSpecable } from '@keelson/tracker';
import { webhooks } from '@keelson/webhook';
import { readRecord, trim } from '../bind/index.js';
import { catalog } from '../catalog/catalog.js';
import { builtInWorkloads } from '../subject/workloads.js';
import { readTouch } from '../touch.js';

/** The ids of the bindings that have left anything on a workload. */
export function carriedBy(workload: Frozen<KubeObject>): string[] {
  return [...readRecord(workload).bindings, ...(readTouch(workload) ?? [])].map(({ id }) => id);
}

function nameOnly({ apiVersion, kind, metadata: { name } }: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name } };
}

/** What the reconcilers of all binding kinds inject. They share one watch for each kind and namespace in use. */
export const needs = {
  workloads: lookup(PodSpecable, {
    kinds: builtInWorkloads,
    otherKinds: true,
    watch: 'namespace',
    transform: (workload) => trim(workload),
    indexes: { carries: carriedBy },
  }),
  clientOf: clients(builtInWorkloads, { verbs: ['get', 'list', 'patch'] }),
  secrets: lookup(Secret, { metadataOnly: true, watch: 'namespace', transform: nameOnly }),
  run: currentRun,
  catalog,
  webhooks,
  systemNamespace,
  clock,
};

export type Needs = Injected<typeof needs>;
