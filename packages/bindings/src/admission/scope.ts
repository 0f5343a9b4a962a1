import type { Clock, Discovery, Kind, KindName } from '@keelson/kube';
import type { WebhookScope } from '@keelson/webhook';
import { merge, Observable } from 'rxjs';
import type { Catalog } from '../catalog/catalog.js';
import type { Policy } from '../policy/policy.js';
import { intercepted } from '../subject/workloads.js';

const DISCOVERY_RETRY_MS = 5000;

const keyOf = ({ apiVersion, kind }: KindName): string => `${apiVersion}/${kind}`;

/** The bound kinds, in the namespaces that have bindings. A kind that discovery cannot find holds up no other. */
export function scopeOf(
  catalog: Catalog,
  policy: Policy,
  discovery: Discovery,
  clock: Clock,
): Observable<WebhookScope> {
  return new Observable((subscriber) => {
    /** A kind that is still being looked for is there without a value. */
    const found = new Map<string, Kind | undefined>();
    let cancelRetry: (() => void) | undefined;

    const retry = (): void => {
      cancelRetry = undefined;
      for (const [key, kind] of found) if (!kind) found.delete(key);
      emit();
    };
    const lookFor = async (name: KindName): Promise<void> => {
      found.set(keyOf(name), undefined);
      const kind = await discovery.find(name).catch(() => undefined);
      if (subscriber.closed) return;
      if (!kind) return void (cancelRetry ??= clock.after(DISCOVERY_RETRY_MS, retry));
      found.set(keyOf(name), kind);
      emit();
    };
    const emit = (): void => {
      const { namespaces, kinds: names } = catalog.reach;
      const wanted = new Set(names.map(keyOf));
      for (const key of found.keys()) if (!wanted.has(key)) found.delete(key);
      for (const name of names) if (!found.has(keyOf(name))) void lookFor(name);
      const kinds = [...found.values()].flatMap((kind) => (kind?.namespaced ? intercepted(kind) : []));
      subscriber.next({ namespaces, kinds, namespaceSelector: policy.selector, objectSelector: policy.selector });
    };

    subscriber.add(merge(catalog.reachChanges, policy.changes).subscribe(emit));
    emit();
    return () => cancelRetry?.();
  });
}
