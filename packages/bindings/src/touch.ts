import { isRecord, type Frozen, type KubeObject } from '@keelson/kube';
import type { RecordedBinding } from './bind/index.js';

/**
 * The reconciler sets this on a workload to send it through admission. It names the bindings as the reconciler saw
 * them. The webhook takes it off again, so a reply that still has it shows that no webhook acted.
 */
export const touchAnnotation = 'bindings.keelson.dev/touch';

export function formatTouch(bindings: readonly RecordedBinding[]): string {
  const versions = bindings.map(({ id, revision }) => [id, revision?.resourceVersion]);
  return JSON.stringify({ version: 1, bindings: Object.fromEntries(versions) as unknown });
}

/** The bindings that a workload's touch names, or nothing if it has none. */
export function readTouch(workload: Frozen<KubeObject> | undefined): RecordedBinding[] | undefined {
  const text = workload?.metadata.annotations?.[touchAnnotation];
  if (text === undefined) return undefined;
  try {
    const { version, bindings } = JSON.parse(text) as Record<string, unknown>;
    if (version !== 1 || !isRecord(bindings)) return [];
    return Object.entries(bindings).map(([id, seen]) => ({ id, revision: { resourceVersion: String(seen) } }));
  } catch {
    return [];
  }
}

export function withoutTouch(workload: Frozen<KubeObject>): Frozen<KubeObject> {
  const { annotations: { [touchAnnotation]: touch, ...others } = {}, ...metadata } = workload.metadata;
  if (touch === undefined) return workload;
  return { ...workload, metadata: Object.keys(others).length > 0 ? { ...metadata, annotations: others } : metadata };
}
