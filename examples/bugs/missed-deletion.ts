// The disk is removed on the news that its Store has gone. A process that is not running then gets no news.
import { formatKey, reconcilerFor } from 'keelson';
import { cloud, type Cloud } from './cloud.js';
import { Store } from './kinds.js';
import { fakeCloud, key, photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  inject: { disks: cloud },
  reconcile: ({ metadata, spec }, { disks }) => disks.put(formatKey(metadata), spec.size),
  deleted: (gone, { disks }) => disks.remove(formatKey(gone)),
});

/** A finalizer keeps the Store until someone has cleaned up. */
export const mended = reconcilerFor(Store)({
  inject: { disks: cloud },
  reconcile: ({ metadata, spec }, { disks }) => disks.put(formatKey(metadata), spec.size),
  finalize: ({ metadata }, { disks }) => disks.remove(formatKey(metadata)),
});

export const story: Story<Cloud> = {
  outside: fakeCloud,
  async scenario(user) {
    await user.client(Store).create(photos);
    await user.sleep(1000);
    await user.client(Store).delete(key);
  },
};
