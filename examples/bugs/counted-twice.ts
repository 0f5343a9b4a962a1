// Each Store adds its growth to a total, and then notes that in its status. Two writes are never one.
import { client, lister, reconcilerFor, syncController } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { objectOf } from 'keelson/testing';
import { Store } from './kinds.js';
import { key, photos, type Story } from './story.js';

const usage = { namespace: 'default', name: 'usage' };

export const buggy = reconcilerFor(Store)({
  inject: { maps: client(ConfigMap, { verbs: ['get', 'update'] }) },
  async reconcile({ spec, status }, { maps }) {
    const growth = spec.size - (status.size ?? 0);
    const map = growth !== 0 && (await maps.get(usage));
    if (!map) return;
    await maps.update({ ...map, data: { total: String(Number(map.data?.['total']) + growth) } });
    status.size = spec.size;
  },
});

/** The total is worked out from what exists, not from what happened. */
export const mended = syncController({
  name: 'usage',
  inject: { stores: lister(Store), maps: lister(ConfigMap), writer: client(ConfigMap, { verbs: ['patch'] }) },
  async sync({ stores, maps, writer }) {
    const total = String(stores.list().reduce((sum, { spec }) => sum + spec.size, 0));
    const map = maps.get(usage);
    if (map && map.data?.['total'] !== total) await writer.patch(usage, { data: { total } });
  },
});

export const story: Story = {
  kinds: [Store],
  objects: [objectOf(ConfigMap, { metadata: usage, data: { total: '0' } })],
  async scenario(user) {
    await user.client(Store).create(photos);
    await user.client(Store).patch(key, { spec: { size: 20 } });
  },
};
