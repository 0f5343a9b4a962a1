// The names that Gardener fixes.
import { createHash } from 'node:crypto';
import type { Vertex } from './vertex.js';

export const SEEDS_GROUP = 'gardener.cloud:system:seeds';
export const SEED_USER_PREFIX = 'gardener.cloud:system:seed:';
export const GARDEN_NAMESPACE = 'garden';
export const BOOTSTRAP_ACCOUNT_PREFIX = 'gardenlet-bootstrap-';
/** While a Shoot moves, a BackupEntry of this prefix and its own entry's name stands for its earlier backups. */
export const SOURCE_ENTRY_PREFIX = 'source-';

export const seedNamespace = (seed: string): string => `seed-${seed}`;

/** The Seed that a gardenlet's user name, or the common name of its certificate, stands for. */
export function seedOfUser(user: string | undefined): string | undefined {
  return (user?.startsWith(SEED_USER_PREFIX) && user.slice(SEED_USER_PREFIX.length)) || undefined;
}

/** What the gardenlet of a ManagedSeed may be bootstrapped with. */
export function bootstrapObjects(namespace: string, name: string): Record<'token' | 'account' | 'binding', Vertex> {
  // Gardener does hash the name twice.
  const id = createHash('sha256').update(`${name}${namespace}--${name}`).digest('hex').slice(0, 6);
  const account = BOOTSTRAP_ACCOUNT_PREFIX + name;
  const binding = `gardener.cloud:system:seed-bootstrapper:${namespace}:${account}`;
  return {
    token: { type: 'Secret', namespace: 'kube-system', name: `bootstrap-token-${id}` },
    account: { type: 'ServiceAccount', namespace, name: account },
    binding: { type: 'ClusterRoleBinding', namespace: '', name: binding },
  };
}
