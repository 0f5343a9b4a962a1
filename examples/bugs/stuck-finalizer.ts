// Clean-up insists on finding the disk. When it has to run twice, the disk is gone, and the Store can never go.
import { formatKey, reconcilerFor } from 'keelson';
import { cloud, type Cloud } from './cloud.js';
import { Store } from './kinds.js';
import { fakeCloud, key, photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  inject: { disks: cloud },
  reconcile: ({ metadata, spec }, { disks }) => disks.put(formatKey(metadata), spec.size),
  async finalize({ metadata }, { disks }) {
    const disk = await disks.find(formatKey(metadata));
    if (!disk) throw new Error('Cannot find the disk.');
    await disks.remove(disk.name);
  },
});

/** To clean-up, what is already gone is a success. */
export const mended = reconcilerFor(Store)({
  inject: { disks: cloud },
  reconcile: ({ metadata, spec }, { disks }) => disks.put(formatKey(metadata), spec.size),
  async finalize({ metadata }, { disks }) {
    const disk = await disks.find(formatKey(metadata));
    if (disk) await disks.remove(disk.name);
  },
});

export const story: Story<Cloud> = {
  outside: fakeCloud,
  async scenario(user) {
    await user.client(Store).create(photos);
    await user.settle();
    await user.client(Store).delete(key);
  },
};
