import {
  Cluster,
  connect,
  sleep,
  systemClock,
  timestamp,
  type Frozen,
  type Kind,
  type KubeObject,
} from '@keelson/kube';
import { WORKLOAD_KINDS, workloadActions, type WorkloadOptions } from './plan.js';

/** It looks at its caches this often, so a change of what `pod` returns needs no event. */
const INTERVAL_MS = 50;

/** The running stand-in for workload controllers and the kubelet. */
export interface RunningWorkloads {
  /** Stops it. The Pods stay. */
  stop(this: void): Promise<void>;
}

/**
 * Stands in for the workload controllers and the kubelets on a real API server, as in a simulation: Deployments, StatefulSets
 * and Jobs get Pods and a status. `stop` rejects if the server has refused one of its writes as invalid.
 */
export async function startWorkloads(
  { kubeconfig }: { readonly kubeconfig: string },
  options: WorkloadOptions = {},
): Promise<RunningWorkloads> {
  const transport = connect({ kubeconfig });
  const cluster = new Cluster({ transport });
  const caches = new Map(WORKLOAD_KINDS.map((kind) => [kind, cluster.informer(kind, { keepManagedFields: true })]));
  const list = <T extends KubeObject>(kind: Kind<T>): Frozen<T>[] => (caches.get(kind)?.list() ?? []) as Frozen<T>[];
  const stopping = new AbortController();
  let refusal: string | undefined;

  /** Names and preconditions are such that a write from a stale cache is refused, and does no harm. */
  async function run(): Promise<void> {
    while (!stopping.signal.aborted) {
      for (const action of workloadActions({ list, now: timestamp(systemClock) }, options)) {
        const reply = await transport.request(action).catch(() => undefined);
        if (reply?.status === 422) refusal ??= reply.body.toString();
      }
      await sleep(systemClock, INTERVAL_MS);
    }
  }

  const close = async (): Promise<void> => {
    await Promise.all([...caches.values()].map((cache) => cache.stop()));
    await cluster.close();
  };
  await Promise.all([...caches.values()].map((cache) => cache.start())).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const running = run();
  running.catch(() => {});
  return {
    async stop() {
      stopping.abort();
      await running.finally(close);
      if (refusal) throw new Error(`The API server refused a write of the stand-in for workloads: ${refusal}`);
    },
  };
}
