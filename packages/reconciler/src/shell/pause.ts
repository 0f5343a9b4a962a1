import type { Frozen, KubeObject } from '@keelson/kube';
import type { Conditions } from './conditions.js';

export const PAUSE_ANNOTATION = 'keelson.dev/paused';
export const PAUSED_CONDITION = 'Paused';

/** Whoever mistypes the value still wants the controller to stop, so only `false` does not pause. */
export function isPaused({ metadata }: Frozen<KubeObject>): boolean {
  return !metadata.deletionTimestamp && (metadata.annotations?.[PAUSE_ANNOTATION] ?? 'false') !== 'false';
}

export function markPaused(conditions: Conditions<string>): void {
  conditions.markTrue(PAUSED_CONDITION, 'Paused', `Remove the annotation ${PAUSE_ANNOTATION} to resume.`);
}
