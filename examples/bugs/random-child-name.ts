// The child gets a random name, which only status remembers. If status is never saved, the next run makes another.
import { children, client, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { Store } from './kinds.js';
import { photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  inject: { maps: client(ConfigMap, { verbs: ['create'] }) },
  async reconcile({ apiVersion, kind, metadata, spec, status }, { maps }) {
    if (status.id) return;
    const { namespace, name, uid } = metadata;
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    const made = await maps.create({
      metadata: { namespace, generateName: `${name}-`, ownerReferences },
      data: { size: String(spec.size) },
    });
    status.id = made.metadata.name;
  },
});

/** A name that follows from the owner's is found again by every run. */
export const mended = reconcilerFor(Store)({
  inject: { maps: children(ConfigMap) },
  async reconcile({ metadata, spec, status }, { maps }) {
    const made = await maps.apply({ metadata: { name: metadata.name }, data: { size: String(spec.size) } });
    status.id = made.metadata.name;
  },
});

export const story: Story = {
  async scenario(user) {
    await user.client(Store).create(photos);
  },
};
