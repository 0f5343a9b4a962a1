// Only the process knows which disks it has made. The next process makes them again.
import { formatKey, reconcilerFor, token } from 'keelson';
import { cloud, type Cloud } from './cloud.js';
import { Store } from './kinds.js';
import { fakeCloud, photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  inject: { disks: cloud, made: token('disks made', { create: () => new Set<string>() }) },
  async reconcile({ metadata, spec, status }, { disks, made }) {
    const name = formatKey(metadata);
    if (!made.has(name)) await disks.create(name, spec.size);
    made.add(name);
    status.size = spec.size;
  },
});

/** The cloud knows what exists, so ask it. */
export const mended = reconcilerFor(Store)({
  inject: { disks: cloud },
  async reconcile({ metadata, spec, status }, { disks }) {
    const name = formatKey(metadata);
    if (!(await disks.find(name))) await disks.create(name, spec.size);
    status.size = spec.size;
  },
});

export const story: Story<Cloud> = {
  outside: fakeCloud,
  async scenario(user) {
    await user.client(Store).create(photos);
  },
};
