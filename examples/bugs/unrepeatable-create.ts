// A create whose reply is lost has happened all the same. The retry takes its own ConfigMap for someone else's.
import { children, client, isAlreadyExists, PermanentError, reconcilerFor } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { Store } from './kinds.js';
import { photos, type Story } from './story.js';

export const buggy = reconcilerFor(Store)({
  conditions: [],
  inject: { maps: client(ConfigMap, { verbs: ['create'] }) },
  async reconcile({ apiVersion, kind, metadata, spec, status }, { maps }) {
    if (status.id) return;
    const { namespace, name, uid } = metadata;
    const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
    try {
      await maps.create({ metadata: { namespace, name, ownerReferences }, data: { size: String(spec.size) } });
    } catch (error) {
      throw isAlreadyExists(error) ? new PermanentError(`The name ${name} is taken.`) : error;
    }
    status.id = name;
  },
});

/** `children` tells its own from a stranger's by the owner's UID. */
export const mended = reconcilerFor(Store)({
  conditions: [],
  inject: { maps: children(ConfigMap) },
  async reconcile({ metadata: { name }, spec, status }, { maps }) {
    await maps.apply({ metadata: { name }, data: { size: String(spec.size) } });
    status.id = name;
  },
});

export const story: Story = {
  async scenario(user) {
    await user.client(Store).create(photos);
  },
};
