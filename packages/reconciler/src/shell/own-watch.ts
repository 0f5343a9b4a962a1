import type { WatchOptions } from '@keelson/injection';
import { thaw } from '@keelson/kube';
import { PAUSE_ANNOTATION } from './pause.js';
import type { ShellSetup } from './shell.js';
import type { WithStatus } from './writer.js';

type Watch = WatchOptions<WithStatus>;

/**
 * Wraps a watch's `transform` so that it keeps the fields that the shell needs. The shell patches finalizers and
 * conditions as whole lists, so it would erase those that it cannot see.
 */
export function ownWatch(
  watch: Watch,
  { finalizer, keepsStatus, ofClass, pausable }: Pick<ShellSetup, 'finalizer' | 'keepsStatus' | 'ofClass' | 'pausable'>,
): Watch {
  const { transform } = watch;
  if (!transform || !(finalizer || keepsStatus || ofClass)) return watch;
  const needed = [ofClass?.annotation, pausable && PAUSE_ANNOTATION];
  return {
    ...watch,
    transform(object) {
      const { generation, annotations } = object.metadata;
      // Copies, since a transform may change what it is given.
      const finalizers = object.metadata.finalizers?.slice();
      const status = keepsStatus && object.status && thaw<WithStatus['status']>(object.status);
      const kept = Object.entries(annotations ?? {}).filter(([name]) => needed.includes(name));
      const view = transform(object);
      const metadata = {
        ...view.metadata,
        ...(generation && { generation }),
        ...(finalizers && { finalizers }),
        ...(kept.length > 0 && { annotations: { ...view.metadata?.annotations, ...Object.fromEntries(kept) } }),
      };
      return { ...view, metadata, ...(status && { status }) };
    },
  };
}
