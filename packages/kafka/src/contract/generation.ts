import type { Client, Frozen, ObjectKey } from '@keelson/kube';
import type { ConfigMap } from '@keelson/kube/kinds';
import type { Settings } from '../config/index.js';
import { integerOf } from './schema.js';

/** How many generations one write of the ceiling pays for. */
const RESERVED = 1_000_000n;
const LAST = 2n ** 64n - 1n - RESERVED;

export const contractKey = (settings: Settings): ObjectKey => ({
  namespace: settings.configNamespace,
  name: settings.contractName,
});

/** The ConfigMap with a number that no generation so far exceeds. It outlives both the contract and the process. */
export const ceilingKey = (settings: Settings): ObjectKey => ({
  namespace: settings.configNamespace,
  name: `${settings.contractName}-generation`,
});

export const ceilingOf = (map: Frozen<ConfigMap> | undefined): bigint =>
  integerOf(map?.data?.['ceiling'], 'uint64') ?? 0n;

/** One more than the highest of `used`. At the end of 64 bits it starts again, at `restart`. */
export function generationAfter(used: readonly bigint[], restart: bigint): bigint {
  const highest = used.reduce((a, b) => (a > b ? a : b));
  return highest < LAST ? highest + 1n : restart;
}

/** Stores a ceiling above `generation`, unless `old` has been changed meanwhile. */
export async function reserve(
  maps: Client<ConfigMap>,
  key: ObjectKey,
  old: ConfigMap | undefined,
  generation: bigint,
): Promise<void> {
  const ceiling = (generation < LAST ? generation : LAST) + RESERVED;
  const data = { ...old?.data, format: '1', ceiling: String(ceiling) };
  await (old ? maps.update({ ...old, data }) : maps.create({ metadata: key, data }));
}
