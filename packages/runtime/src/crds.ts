import type { KubeObject } from '@keelson/kube';

/** On a CRD, the name of the program that installed it, and so may upgrade and delete it. */
export const INSTALLED_BY = 'keelson.dev/installed-by';

/** Tells Argo CD and Flux never to delete an object. */
export const NEVER_PRUNED = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
} as const;

/** The part of a program's outline that its CRDs follow from. */
interface CrdSource {
  readonly name: string;
  readonly crds: readonly KubeObject[];
  readonly webhooks: { readonly conversions: Readonly<Record<string, object>> };
}

/** A program's CRDs as they are installed, in the order of their names. */
export function crdsOf({ name: program, crds, webhooks }: CrdSource): KubeObject[] {
  const byName = new Map(crds.map((crd) => [crd.metadata.name, crd as KubeObject & { spec: object }]));
  return [...byName]
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, crd]) => {
      const conversion = webhooks.conversions[name];
      const annotations = { ...NEVER_PRUNED, ...crd.metadata.annotations, [INSTALLED_BY]: program };
      const spec = { ...crd.spec, ...(conversion && { conversion }) };
      return { ...crd, metadata: { ...crd.metadata, annotations }, spec };
    });
}
