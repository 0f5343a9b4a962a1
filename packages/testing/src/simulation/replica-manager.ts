import type { Part, RunObserver } from '@keelson/injection';
import { messageOf, type Random } from '@keelson/kube';
import { Lease } from '@keelson/kube/kinds';
import type { MemoryWebhooks } from '../admission/index.js';
import type { Fault } from './faults.js';
import { Replica } from './replica.js';
import type { Setup } from './setup.js';
import type { SimulationContext } from './context.js';

const RESTART = { ms: 10_000, userSteps: Infinity };
/** How long a new leader's caches stay behind. */
const STILL_BEHIND = { ms: 30_000, userSteps: Infinity };
const MAX_FAILED_STARTS = 8;

export interface ReplicaManagerOptions {
  readonly setup: Pick<Setup<unknown>, 'app' | 'start' | 'leaseMs'>;
  readonly elected: boolean;
  readonly random: Random;
  readonly webhooks: MemoryWebhooks | undefined;
  /** Hears of reads and marks. */
  readonly observer: RunObserver;
  /** What else a process is given. */
  partsFor(replica: Replica): Part;
}

/** Keeps the program's processes running, as a Deployment would, and crashes or freezes them after their writes. */
export class ReplicaManager {
  readonly #context: SimulationContext;
  readonly #options: ReplicaManagerOptions;
  /** Each live process, and what takes it out of its Service. */
  readonly #live = new Map<Replica, (() => void) | undefined>();
  #launched = 0;
  #failedStarts = 0;
  #onReady: (() => void) | undefined;

  constructor(context: SimulationContext, options: ReplicaManagerOptions) {
    this.#context = context;
    this.#options = options;
  }

  get replicas(): Replica[] {
    return [...this.#live.keys()];
  }

  /** Resolves when a process is ready. */
  start(): Promise<void> {
    return new Promise((resolve) => {
      this.#onReady = resolve;
      this.#launch();
      if (this.#options.elected) this.#launch();
    });
  }

  wrote(name: string): void {
    const { injector, timeline } = this.#context;
    const replica = this.replicas.find((each) => each.name === name);
    const fault = replica && injector.faultAt('write');
    if (!replica || !fault) return;
    if (fault.kind === 'crash') {
      // A standby sees what happens while the leader is down, so now and then it dies too.
      const dying = fault.duration.ms > 0 && fault.choice % 3 === 0 ? this.replicas : [replica];
      injector.recordFired(fault, dying.length > 1 ? 'every process dies' : `${name} dies`);
      for (const each of dying) this.#kill(each);
      injector.keepActive(fault.duration, () => dying.forEach((each) => this.#replace(each)));
    } else if (fault.kind === 'failover') this.#failOver(replica, fault);
    else if (!replica.frozen) {
      injector.recordFired(fault, `${name} freezes until its Leases have expired`);
      replica.freeze();
      injector.keepActive({ ms: this.#options.setup.leaseMs * 1.5, userSteps: Infinity }, () => {
        timeline.add(name, 'wakes up');
        replica.thaw();
      });
    }
  }

  end(): void {
    for (const replica of this.replicas) this.#kill(replica);
  }

  /** Some watches of the standby fall behind from this write on, and still are when the leader has died. */
  #failOver(leader: Replica, fault: Fault): void {
    const { injector, timeline } = this.#context;
    const watches = this.replicas.flatMap((replica) => (replica === leader ? [] : [...replica.watches]));
    const releases = watches.filter((_, at) => (fault.choice >> (at % 30)) & 1).map((watch) => watch.hold());
    injector.recordFired(fault, `${releases.length} of the standby's ${watches.length} watches fall behind`);
    injector.keepActive(fault.duration, () => {
      timeline.add(leader.name, 'dies');
      leader.die();
      injector.keepActive(STILL_BEHIND, () => releases.forEach((release) => release()));
    });
  }

  /** Leases are long here, so those of a dead process are made to expire at once. */
  #replace({ name }: Replica): void {
    const { server } = this.#context;
    for (const lease of server.list(Lease)) {
      if (lease.spec?.holderIdentity?.startsWith(`${name}_`))
        server.seed({ ...lease, spec: { ...lease.spec, holderIdentity: undefined } });
    }
    this.#launch();
  }

  #kill(replica: Replica): void {
    replica.dead = true;
    this.#live.get(replica)?.();
    this.#live.delete(replica);
  }

  #launch(): void {
    const { setup, elected, random, webhooks, observer } = this.#options;
    const replica: Replica = new Replica(`process-${++this.#launched}`, this.#context, () => {
      if (replica.dead) return;
      this.#kill(replica);
      this.#replace(replica);
    });
    const endpoint = webhooks?.endpoint((run) => replica.deliver(run));
    this.#live.set(replica, endpoint && ((): void => endpoint.disconnect()));
    this.#context.timeline.add(replica.name, 'starts');
    const parts = [endpoint?.part ?? [], this.#options.partsFor(replica)];
    replica.start(setup.app, { ...setup.start, disableHa: !elected }, random, parts, observer).then(
      () => this.#onReady?.(),
      (error: unknown) => replica.dead || this.#failedToStart(replica, error),
    );
  }

  /** A fault may keep a process from starting, and then the kubelet tries again. */
  #failedToStart(replica: Replica, error: unknown): void {
    const { injector, timeline } = this.#context;
    if (injector.fired.size === 0 || ++this.#failedStarts > MAX_FAILED_STARTS) {
      return this.#context.fail('starts', `The program cannot start: ${messageOf(error)}`);
    }
    timeline.add(replica.name, `cannot start: ${messageOf(error)}`);
    this.#kill(replica);
    injector.keepActive(RESTART, () => this.#launch());
  }
}
