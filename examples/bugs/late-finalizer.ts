// The disk is made before the finalizer is added. A Store that is deleted in between leaves its disk behind.
import { client, formatKey, reconcilerFor } from 'keelson';
import { cloud, type Cloud } from './cloud.js';
import { Store } from './kinds.js';
import { fakeCloud, key, photos, type Story } from './story.js';

const FINALIZER = 'stores.example.com';

export const buggy = reconcilerFor(Store)({
  whileDeleting: true,
  inject: { disks: cloud, stores: client(Store, { verbs: ['patch'] }) },
  async reconcile({ metadata, spec }, { disks, stores }) {
    const { resourceVersion, finalizers = [] } = metadata;
    if (metadata.deletionTimestamp) {
      await disks.remove(formatKey(metadata));
      const others = finalizers.filter((name) => name !== FINALIZER);
      return void (await stores.patch(metadata, { metadata: { resourceVersion, finalizers: others } }));
    }
    await disks.put(formatKey(metadata), spec.size);
    if (finalizers.includes(FINALIZER)) return;
    await stores.patch(metadata, { metadata: { resourceVersion, finalizers: [...finalizers, FINALIZER] } });
  },
});

/** With `finalize`, the shell adds the finalizer before the first `reconcile`. */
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
