// The limit is read from an informer, which tracks nothing. If that cache is behind, the Store never hears of it.
import { informer, lister, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { Store } from './kinds.js';
import { photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  inject: { maps: informer(ConfigMap) },
  reconcile({ metadata: { namespace }, spec, status }, { maps }) {
    const limit = maps.get({ namespace, name: 'limits' })?.data?.['size'];
    status.size = Math.min(spec.size, Number(limit ?? Infinity));
  },
});

/** A read through a lister, even one that finds nothing, runs the key again when the answer changes. */
export const mended = reconcilerFor(Store)({
  inject: { maps: lister(ConfigMap) },
  reconcile({ metadata: { namespace }, spec, status }, { maps }) {
    const limit = maps.get({ namespace, name: 'limits' })?.data?.['size'];
    status.size = Math.min(spec.size, Number(limit ?? Infinity));
  },
});

export const story: Story = {
  async scenario(user) {
    await user.client(ConfigMap).create({ metadata: { namespace: 'default', name: 'limits' }, data: { size: '5' } });
    await user.sleep(1000);
    await user.client(Store).create(photos);
  },
};
