import { after, SEED_USER_PREFIX, SEEDS_GROUP, seedNamespace } from '../graph/names.js';

/** A gardenlet, or an extension that runs on its Seed. */
export interface Caller {
  readonly seed: string;
  readonly role: 'gardenlet' | 'extension';
}

const ACCOUNTS_GROUP = 'system:serviceaccounts';

export function callerOf(user: string | undefined, groups: readonly string[] = []): Caller | undefined {
  if (groups.includes(SEEDS_GROUP)) {
    const seed = after(SEED_USER_PREFIX, user);
    return seed ? { seed, role: 'gardenlet' } : undefined;
  }
  const ofNamespace = groups.find((group) => group.startsWith(`${ACCOUNTS_GROUP}:`));
  const seed = after(`${ACCOUNTS_GROUP}:${seedNamespace('')}`, ofNamespace);
  if (!seed || !groups.includes(ACCOUNTS_GROUP)) return undefined;
  return user?.startsWith(`system:serviceaccount:${seedNamespace(seed)}:extension-`)
    ? { seed, role: 'extension' }
    : undefined;
}
