import { defineKind, type Kind } from '@keelson/kube';
import type { Deployment } from '@keelson/kube/kinds';

/** A custom resource with the fields of a Deployment. */
export const Rollout: Kind<Deployment> = defineKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Rollout',
  plural: 'rollouts',
  namespaced: true,
});

export const ROLLOUT_CRD = {
  metadata: { name: 'rollouts.example.com' },
  spec: {
    group: 'example.com',
    scope: 'Namespaced',
    names: { kind: 'Rollout', plural: 'rollouts' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};
