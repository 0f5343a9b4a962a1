import { formatKey, formatScope, type Informer, type KubeObject } from '@keelson/kube';
import type { Run } from '../run.js';

/** A shared informer. The container starts and stops it. */
export type SharedInformer<T extends KubeObject> = Omit<Informer<T>, 'start' | 'stop' | 'expectations' | 'consistency'>;

type Cache = SharedInformer<KubeObject>;

/** A view of an informer that records each read on a run, without tracking it. */
export function recordingInformer(cache: Cache, run: Run): Cache {
  const { kind } = cache;
  const recorded = <Found extends ReturnType<Cache['get' | 'list']>>(query: string, found: Found): Found => {
    run.recordRead({ kind: kind.kind, query, how: 'untracked' });
    run.recordFound(kind, found);
    return found;
  };
  const reads: Pick<Cache, 'get' | 'list' | 'byIndex'> = {
    get: (key) => recorded(kind.namespaced ? formatKey(key) : key.name, cache.get(key)),
    list: (query = {}) => recorded(`all${formatScope(query)}`, cache.list(query)),
    byIndex: (index, value) => recorded(`index ${index.name}`.trim(), cache.byIndex(index, value)),
  };
  return new Proxy(cache, {
    get(_, name): unknown {
      const member: unknown = Reflect.get(Object.hasOwn(reads, name) ? reads : cache, name);
      // Private fields cannot be reached through a proxy.
      return typeof member === 'function' ? member.bind(cache) : member;
    },
  });
}
