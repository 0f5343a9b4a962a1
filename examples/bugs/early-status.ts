// Status says that the work is done before it is. The shell saves status after a failed run too, so the retry skips it.
import { children, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { Store } from './kinds.js';
import { key, photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  inject: { maps: children(ConfigMap) },
  async reconcile({ metadata, spec, status }, { maps }) {
    if (status.size === spec.size) return;
    status.size = spec.size;
    await maps.apply({ metadata: { name: metadata.name }, data: { size: String(spec.size) } });
  },
});

/** Status reports what was done, and never decides what to do. */
export const mended = reconcilerFor(Store)({
  inject: { maps: children(ConfigMap) },
  async reconcile({ metadata, spec, status }, { maps }) {
    await maps.apply({ metadata: { name: metadata.name }, data: { size: String(spec.size) } });
    status.size = spec.size;
  },
});

export const story: Story = {
  async scenario(user) {
    await user.client(Store).create(photos);
    await user.settle();
    await user.client(Store).patch(key, { spec: { size: 20 } });
  },
};
