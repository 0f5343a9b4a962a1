// Each Store adds its name to a shared list, as the cache has it. A stale list overwrites another Store's entry.
// That Store runs again and repairs it, so the end is right, and only an invariant sees the gap.
import { client, lister, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { objectOf } from 'keelson/testing';
import { Store } from './kinds.js';
import { key, photos, type Story } from './story.js';

const index = { namespace: 'default', name: 'index' };
const inject = { maps: lister(ConfigMap), writer: client(ConfigMap, { verbs: ['patch'] }) };
const namesIn = (list = ''): string[] => list.split(' ').filter(Boolean);

export const buggy = reconcilerFor(Store)({
  inject,
  async reconcile({ metadata: { name }, status }, { maps, writer }) {
    const names = namesIn(maps.get(index)?.data?.['stores']);
    if (!names.includes(name)) await writer.patch(index, { data: { stores: [...names, name].toSorted().join(' ') } });
    status.id = name;
  },
});

/** A patch that names the version that it was made from is refused when that is no longer the latest. */
export const mended = reconcilerFor(Store)({
  inject,
  async reconcile({ metadata: { name }, status }, { maps, writer }) {
    const map = maps.get(index);
    const names = namesIn(map?.data?.['stores']);
    if (!names.includes(name)) {
      const metadata = { resourceVersion: map?.metadata.resourceVersion };
      await writer.patch(index, { metadata, data: { stores: [...names, name].toSorted().join(' ') } });
    }
    status.id = name;
  },
});

export const story: Story = {
  objects: [objectOf(ConfigMap, { metadata: index })],
  async scenario(user) {
    await user.client(Store).create(photos);
    await user.sleep(1000);
    await user.client(Store).create({ ...photos, metadata: { ...key, name: 'videos' } });
  },
  invariants: {
    always: {
      'a Store that has an ID is in the index': (state) => {
        const names = namesIn(state.get(ConfigMap, index)?.data?.['stores']);
        return state.list(Store).every(({ status }) => !status?.id || names.includes(status.id));
      },
    },
  },
};
