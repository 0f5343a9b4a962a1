import type { Condition, Frozen, KubeObject } from '@keelson/kube';
import { defineDuck, type Duck } from './duck.js';

/** Any kind that reports conditions, and the generation that they describe. */
export interface KResource extends KubeObject {
  status?: { observedGeneration?: number; conditions?: Condition[]; annotations?: Record<string, string> };
}
/** The duck type of any kind that has `status.conditions`. */
export const KResource: Duck<KResource> = defineDuck('KResource');

/**
 * The condition that sums an object up: `Succeeded` if it has one, else `Ready`. It is Unknown while there is neither,
 * or while it describes an earlier generation. It holds no time, so it suits `select`.
 */
export function readinessOf({
  metadata,
  status,
}: Frozen<KResource>): Pick<Condition, 'type' | 'status' | 'reason' | 'message'> {
  const conditions: readonly Frozen<Condition>[] = Array.isArray(status?.conditions) ? status.conditions : [];
  const top = conditions.find(({ type }) => type === 'Succeeded') ?? conditions.find(({ type }) => type === 'Ready');
  const observed = top?.observedGeneration ?? status?.observedGeneration;
  if (top && (observed === undefined || observed >= (metadata.generation ?? 0))) {
    return { type: top.type, status: top.status, reason: top.reason, message: top.message };
  }
  const message = 'Its controller has not yet reported on the latest generation.';
  return { type: top?.type ?? 'Ready', status: 'Unknown', reason: 'NotObserved', message };
}
