// A Store that has expired is deleted by its name alone. By then, the name may belong to a new Store.
import { client, reconcilerFor } from 'keelson';
import { Store } from './kinds.js';
import { key, photos, type Story } from './story.js';

export const EXPIRED = 'example.com/expired';

export const buggy = reconcilerFor(Store)({
  status: false,
  inject: { stores: client(Store, { verbs: ['delete'] }) },
  async reconcile({ metadata }, { stores }) {
    if (metadata.labels?.[EXPIRED]) await stores.delete(metadata);
  },
});

/** With the UID as a precondition, the API server refuses to delete any other. */
export const mended = reconcilerFor(Store)({
  status: false,
  inject: { stores: client(Store, { verbs: ['delete'] }) },
  async reconcile({ metadata }, { stores }) {
    if (metadata.labels?.[EXPIRED]) await stores.delete(metadata, { preconditions: { uid: metadata.uid } });
  },
});

export const story: Story = {
  async scenario(user) {
    await user.client(Store).create({ ...photos, metadata: { ...key, labels: { [EXPIRED]: 'true' } } });
    await user.sleep(100);
    await user.client(Store).delete(key);
    await user.client(Store).create(photos);
  },
};
