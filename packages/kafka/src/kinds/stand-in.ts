import { defineKind, type Kind, type KubeObject } from '@keelson/kube';

const group = 'eventing.knative.dev';
const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** A kind of Knative Eventing, with a CRD that stands in for Knative's under `--local`. `columns` are JSON paths. */
export function eventingKind<T extends KubeObject>(
  kind: T['kind'],
  columns: Record<string, string>,
  version = 'v1',
): Kind<T> {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const ready = '.status.conditions[?(@.type=="Ready")]';
  const shown = Object.entries({ ...columns, Ready: `${ready}.status`, Reason: `${ready}.reason` });
  const served = {
    name: version,
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', properties: { spec: open, status: open } } },
    subresources: { status: {} },
    additionalPrinterColumns: shown.map(([name, jsonPath]) => ({ name, type: 'string', jsonPath })),
  };
  return defineKind<T>({
    group,
    version,
    kind,
    plural,
    namespaced: true,
    status: { subresource: true, observedGeneration: true, conditions: 'knative' },
    standIn: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: 'Namespaced', names: { kind, plural }, versions: [served] },
    },
  });
}
