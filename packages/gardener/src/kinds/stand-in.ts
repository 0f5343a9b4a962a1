import { defineKind, type Kind, type KubeObject } from '@keelson/kube';

export const CORE = 'core.gardener.cloud/v1beta1';
export const SECURITY = 'security.gardener.cloud/v1alpha1';

/** A kind that a garden's aggregated API server serves, with a CRD that stands in for it elsewhere. */
export function gardenerKind<T extends KubeObject>(
  apiVersion: T['apiVersion'],
  kind: T['kind'],
  ...traits: ('namespaced' | 'status')[]
): Kind<T> {
  const [group = '', version = ''] = apiVersion.split('/');
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const namespaced = traits.includes('namespaced');
  const hasStatus = traits.includes('status');
  const served = {
    name: version,
    served: true,
    storage: true,
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
    ...(hasStatus && { subresources: { status: {} } }),
  };
  return defineKind<T>({
    group,
    version,
    kind,
    plural,
    namespaced,
    ...(hasStatus && { status: { subresource: true } }),
    standIn: {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: { group, scope: namespaced ? 'Namespaced' : 'Cluster', names: { kind, plural }, versions: [served] },
    },
  });
}
