import type { KubeObject } from '@keelson/kube';

export const SEEDS = 100;
/** Hosts no Shoot, so it is refused even what all Shoots share. */
export const IDLE_SEED = `seed${SEEDS - 1}`;
const SHOOTS_PER_PROJECT = 10;

const object = (kind: string, metadata: KubeObject['metadata'], body: object): KubeObject => ({
  apiVersion: 'core.gardener.cloud/v1beta1',
  kind,
  metadata,
  ...body,
});

export const seedOf = (index: number): string => `seed${index % (SEEDS - 1)}`;

/** Every second Shoot is in one great project, and the rest are in small ones. */
export const namespaceOf = (index: number): string =>
  index % 2 === 0 ? 'garden-great' : `garden-p${Math.floor(index / 2 / SHOOTS_PER_PROJECT)}`;

export const seed = (name: string): KubeObject => object('Seed', { name }, {});

export const binding = (namespace: string, secret: string = 'shared'): KubeObject =>
  object('SecretBinding', { namespace, name: 'cloud' }, { secretRef: { namespace: 'garden', name: secret } });

export const shoot = (index: number, seedName: string = seedOf(index)): KubeObject =>
  object(
    'Shoot',
    { namespace: namespaceOf(index), name: `shoot${index}`, uid: `uid-${index}` },
    { spec: { seedName, cloudProfileName: 'shared', secretBindingName: 'cloud' }, status: { seedName } },
  );

/** All Shoots share one CloudProfile, and through their bindings one Secret. */
export function garden(shoots: number): KubeObject[] {
  const indexes = Array.from({ length: shoots }, (_, index) => index);
  return [
    ...Array.from({ length: SEEDS }, (_, index) => seed(`seed${index}`)),
    ...[...new Set(indexes.map(namespaceOf))].flatMap((namespace) => [
      object('Project', { name: namespace }, { spec: { namespace } }),
      binding(namespace),
    ]),
    ...indexes.map((index) => shoot(index)),
  ];
}
