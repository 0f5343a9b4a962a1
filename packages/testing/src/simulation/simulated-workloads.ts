import { timestamp, type Frozen } from '@keelson/kube';
import { Pod } from '@keelson/kube/kinds';
import { describeObject } from '../diff.js';
import { isPodReady, type Commit } from '../memory/index.js';
import {
  remove,
  WORKLOAD_KINDS,
  workloadActions,
  WORKLOADS,
  type Action,
  type PodBehavior,
  type WorkloadOptions,
} from '../workloads/index.js';
import type { SimulationContext } from './context.js';

/** How long a kubelet takes for one step. The undisturbed run takes the first. */
const KUBELET_MS = [500, 0, 20, 5000];
/** After a refusal, as by a webhook that is down. */
const RETRY_MS = 30_000;

/** Drives the stand-in for workloads: a controller's write is one step of the run, and a kubelet's takes time. */
export class SimulatedWorkloads {
  readonly #context: SimulationContext;
  readonly #options: WorkloadOptions;
  /** By UID, the Pods that a fault has struck. */
  readonly #struck = new Map<string | undefined, PodBehavior>();
  readonly #held = new Set<string>();
  readonly #scheduled = { controller: false, kubelet: false };

  constructor(context: SimulationContext, options: WorkloadOptions) {
    this.#context = context;
    this.#options = options;
  }

  committed({ kind }: Commit): void {
    if (WORKLOAD_KINDS.includes(kind)) this.wake();
  }

  wake(): void {
    if (this.#scheduled.controller) return;
    this.#scheduled.controller = true;
    this.#context.scheduler.add({ run: () => this.#act('controller') });
  }

  /** Counts a moment at which a Pod could fail, if one is ready. A Job's Pod is spared, since a Job may rightly fail with it. */
  offerFault(): void {
    const { server, injector, scheduler } = this.#context;
    const ready = server
      .list(Pod)
      .filter((pod) => isPodReady(pod) && pod.metadata.ownerReferences && !pod.metadata.deletionTimestamp);
    const fault = ready.length > 0 ? injector.faultAt('running pod') : undefined;
    const pod = fault && ready[fault.choice % ready.length];
    if (!pod) return;
    if (fault.kind === 'pod-eviction') {
      injector.recordFired(fault, `${describeObject(pod)} is evicted`);
      return scheduler.add({ run: () => this.#send(remove(pod)) });
    }
    const crashes = fault.kind === 'pod-crash';
    injector.recordFired(fault, `${describeObject(pod)} ${crashes ? 'crashes' : 'turns unready'}`);
    this.#struck.set(pod.metadata.uid, crashes ? 'failing' : 'unready');
    this.wake();
    injector.keepActive(fault.duration, () => {
      this.#struck.delete(pod.metadata.uid);
      this.wake();
    });
  }

  #act(role: 'controller' | 'kubelet'): void {
    const { server, scheduler } = this.#context;
    this.#scheduled[role] = false;
    const view = { list: server.list.bind(server), now: timestamp(scheduler.clock) };
    const pod = (one: Frozen<Pod>): PodBehavior | undefined =>
      this.#struck.get(one.metadata.uid) ?? this.#options.pod?.(one);
    const actions = workloadActions(view, { pod }).filter(({ path }) => !this.#held.has(path));
    const slow = actions.filter(({ isSlow }) => isSlow);
    const action = scheduler.choose(role === 'kubelet' ? slow : actions.filter(({ isSlow }) => !isSlow));
    if (action) this.#send(action);
    if (slow.length === 0 || this.#scheduled.kubelet) return;
    this.#scheduled.kubelet = true;
    scheduler.clock.after(scheduler.choose(KUBELET_MS) ?? 0, () => this.#act('kubelet'));
  }

  #send(action: Action): void {
    const { server, scheduler } = this.#context;
    const retry = (): void => {
      this.#held.delete(action.path);
      this.wake();
    };
    // A request that waits for a webhook is not sent twice.
    this.#held.add(action.path);
    void server.handleAsync(action, WORKLOADS).then(({ status }) => {
      if (status < 300) return retry();
      scheduler.clock.after(RETRY_MS, retry);
      this.wake();
    });
  }
}
