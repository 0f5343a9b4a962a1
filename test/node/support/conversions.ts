import { Cache, StoredCache } from '../fixtures/caches.js';
import { Traffic } from './traffic.js';
import type { Administrator } from './use-node.js';

/** Reads an object in a version that is not the stored one, so each read needs the conversion webhook. */
export async function conversionTraffic({ cluster }: Administrator, namespace: string): Promise<Traffic> {
  await cluster.client(StoredCache).create({ metadata: { namespace, name: 'fixed' }, spec: { seconds: 2 } });
  return new Traffic(async () => {
    const { spec } = await cluster.client(Cache).get({ namespace, name: 'fixed' });
    if (spec.ms !== 2000) throw new Error(`UNCONVERTED: ${JSON.stringify(spec)}`);
  });
}
