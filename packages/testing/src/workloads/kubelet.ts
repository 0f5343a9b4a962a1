import type { Frozen } from '@keelson/kube';
import { Pod } from '@keelson/kube/kinds';
import { isPodReady } from '../memory/index.js';
import { condition, digestOf, hasEnded, patch, type Action } from './actions.js';

/**
 * What becomes of a Pod. `healthy`: it turns ready, and ends well if it is not to be restarted. `pending`: it never starts.
 * `unready`: it runs, and is not ready. `failing`: its containers crash, for good if it is not to be restarted.
 */
export type PodBehavior = 'healthy' | 'pending' | 'unready' | 'failing';

const isCrashing = ({ status }: Frozen<Pod>): boolean =>
  !!status?.containerStatuses?.some(({ state }) => state?.waiting);

/** Each Pod has an address of its own, which is the same in every run. */
function addressOf({ metadata }: Frozen<Pod>): string {
  return `10.${[...Buffer.from(digestOf(metadata.uid), 'hex').subarray(0, 3)].join('.')}`;
}

function statusPatch(pod: Frozen<Pod>, phase: string, ready: boolean, state: object, now: string): Action {
  const restarts = Number('waiting' in state);
  const containerStatuses = pod.spec?.containers.map(({ name, image }) => {
    const restartCount =
      (pod.status?.containerStatuses?.find((one) => one.name === name)?.restartCount ?? 0) + restarts;
    return { name, image, imageID: '', ready, restartCount, state };
  });
  const conditions = [condition('Ready', ready, undefined, now), condition('PodScheduled', true, undefined, now)];
  const podIP = addressOf(pod);
  return {
    ...patch(Pod, pod, { status: { phase, podIP, podIPs: [{ ip: podIP }], conditions, containerStatuses } }),
    isSlow: true,
  };
}

export function kubeletActions(pod: Frozen<Pod>, behavior: PodBehavior, now: string): Action[] {
  if (pod.metadata.deletionTimestamp || hasEnded(pod)) return [];
  const running = (ready: boolean): Action[] => [
    statusPatch(pod, 'Running', ready, { running: { startedAt: now } }, now),
  ];
  const ended = (phase: string, exitCode: number): Action[] => [
    statusPatch(pod, phase, false, { terminated: { exitCode } }, now),
  ];
  const policy = pod.spec?.restartPolicy ?? 'Always';
  if (pod.status?.phase !== 'Running') return behavior === 'pending' ? [] : running(false);
  if (behavior === 'failing') {
    if (policy === 'Never') return ended('Failed', 1);
    return isCrashing(pod)
      ? []
      : [statusPatch(pod, 'Running', false, { waiting: { reason: 'CrashLoopBackOff' } }, now)];
  }
  if (isCrashing(pod)) return running(false);
  if (behavior === 'healthy' && policy !== 'Always') return ended('Succeeded', 0);
  return isPodReady(pod) === (behavior === 'healthy') ? [] : running(behavior === 'healthy');
}
