import { findCause, isNotFound, KindNotServedError, parseApiVersion, type Cluster, type KindName } from '@keelson/kube';

/**
 * Reads workloads that are to be unbound. They outlive a version that their CRD stops serving, so then another version
 * is read. Resolves to nothing once the kind is gone altogether, which takes its workloads with it.
 */
export async function inAnyVersion<T extends object>(
  { discovery }: Pick<Cluster, 'discovery'>,
  name: KindName,
  read: (name: KindName) => Promise<T>,
): Promise<T | undefined> {
  const attempt = (apiVersion: string): Promise<T | undefined> =>
    read({ apiVersion, kind: name.kind }).catch((error: unknown) =>
      findCause(error, KindNotServedError) || isNotFound(error) ? undefined : Promise.reject(error),
    );
  const named = await attempt(name.apiVersion);
  if (named) return named;
  for (const apiVersion of await discovery.versionsOf(parseApiVersion(name.apiVersion).group)) {
    const other = apiVersion === name.apiVersion ? undefined : await attempt(apiVersion);
    if (other) return other;
  }
  return undefined;
}
