// The names that Gardener fixes.
import { createHash } from 'node:crypto';
import { formatVertex, type Vertex } from './vertex.js';

export const SEEDS_GROUP = 'gardener.cloud:system:seeds';
export const SEED_USER_PREFIX = 'gardener.cloud:system:seed:';
export const GARDEN_NAMESPACE = 'garden';
export const ISSUER_NAMESPACE = 'gardener-system-shoot-issuer';
export const BOOTSTRAP_ACCOUNT_PREFIX = 'gardenlet-bootstrap-';
export const PROJECT_LABEL = 'project.gardener.cloud/name';
export const OPERATION_ANNOTATION = 'gardener.cloud/operation';
export const ISSUER_ANNOTATION = 'authentication.gardener.cloud/issuer';

export const seedNamespace = (seed: string): string => `seed-${seed}`;

/** What follows a prefix, if the text has that prefix and more. */
export function after(prefix: string, text: string | undefined): string | undefined {
  return (text?.startsWith(prefix) && text.slice(prefix.length)) || undefined;
}

export const bootstrapToken = (id: string): Vertex => ({
  type: 'Secret',
  namespace: 'kube-system',
  name: `bootstrap-token-${id}`,
});

/** What the gardenlet of a ManagedSeed or a Gardenlet may be bootstrapped with. */
export function bootstrapObjects(namespace: string, name: string): Record<'token' | 'account' | 'binding', Vertex> {
  const account = BOOTSTRAP_ACCOUNT_PREFIX + name;
  const binding = `gardener.cloud:system:seed-bootstrapper:${namespace}:${account}`;
  return {
    token: bootstrapToken(createHash('sha256').update(`${namespace}--${name}`).digest('hex').slice(0, 6)),
    account: { type: 'ServiceAccount', namespace, name: account },
    binding: { type: 'ClusterRoleBinding', namespace: '', name: binding },
  };
}

/** The Secret with a Shoot's public keys is named `PROJECT--UID`, and its UID alone says whose it is. */
export const issuerCleanup = (uid: string): Vertex => ({ type: 'Cleanup', namespace: ISSUER_NAMESPACE, name: uid });

export function cleanupOf(object: Vertex): Vertex {
  const { type, namespace, name } = object;
  if (type === 'Secret' && namespace === ISSUER_NAMESPACE) return issuerCleanup(name.split('--').at(-1) ?? '');
  return { type: 'Cleanup', namespace: '', name: formatVertex(object) };
}
