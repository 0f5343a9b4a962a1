import { messageOf, type ExecResult } from '@keelson/kube';
import { MemoryWebhooks } from '../admission/index.js';
import { describeObject } from '../diff.js';
import { MemoryServer, type Commit, type ExecRequest, type Stored } from '../memory/index.js';
import { WORKLOADS } from '../workloads/index.js';
import { brokenInvariant, stallOf, stuckFinalizer, type Failure } from './checks.js';
import { FaultInjector } from './fault-injector.js';
import type { Trial } from './faults.js';
import { ReplicaManager } from './replica-manager.js';
import { OTHER_WRITER } from './simulated-transport.js';
import { SimulatedWorkloads } from './simulated-workloads.js';
import { Normalizer, type Snapshot } from './normalize.js';
import type { SimulatedState, SimulationCheck } from './options.js';
import { outsideJson, outsideProxy } from './outside.js';
import { seededRandom } from './random.js';
import { Recreation, type RecreationPoint } from './recreation.js';
import { Scheduler } from './scheduler.js';
import { SettleLoop } from './settle-loop.js';
import type { Setup } from './setup.js';
import { isBookkeeping, type SimulationContext } from './context.js';
import { stateOf } from './state.js';
import { Timeline } from './timeline.js';
import { USER, User } from './user.js';

export interface RunOptions {
  /** Where the undisturbed run could re-create an object. */
  readonly points?: readonly RecreationPoint[];
  /** Settles around a re-creation. */
  readonly settleAround?: boolean;
}

const holderOf = (lease: unknown): unknown => (lease as { spec?: { holderIdentity?: string } })?.spec?.holderIdentity;

/**
 * An error holds the `this` of each frame of its stack, and Vitest keeps one for each `expect().rejects` until the test
 * ends. V8 follows `await` and a bare `resolve` to find frames, but not the closure here, so no run is kept that way.
 */
function onOwnStack<T>(call: (given: T) => unknown, given: T): Promise<void> {
  return new Promise((resolve, reject) => {
    Promise.resolve(given)
      .then(call)
      .then(() => resolve(), reject);
  });
}

/** One play of the scenario, on a server, a clock and an outside of its own. */
export class Run<Outside> implements SimulationContext {
  readonly server: MemoryServer;
  readonly scheduler: Scheduler;
  readonly injector: FaultInjector;
  readonly timeline: Timeline;
  readonly recreation: Recreation;
  /** The state after each `settle`, and at the end. */
  readonly settledStates: { readonly snapshot: Snapshot; readonly at: number }[] = [];
  failure: Failure | undefined;
  /** The real timers and I/O that it left under way. */
  realResources: string[] = [];
  readonly #setup: Setup<Outside>;
  readonly #trial: Trial;
  readonly #settleLoop: SettleLoop;
  readonly #replicaManager: ReplicaManager;
  readonly #state: SimulatedState<Outside>;
  readonly #workloads: SimulatedWorkloads | undefined;
  readonly #normalizer = new Normalizer();
  readonly #usersFinalizers = new Set<string>();
  readonly #madeByWorkloads = new Set<string | undefined>();
  #collecting = false;

  constructor(setup: Setup<Outside>, trial: Trial) {
    const { options, app, plan, start, kinds } = setup;
    this.#setup = setup;
    this.#trial = trial;
    this.scheduler = new Scheduler(trial.order === 0 ? undefined : seededRandom('order', trial.seed, trial.order));
    const { clock } = this.scheduler;
    const random = seededRandom('run', trial.seed);
    this.timeline = new Timeline(clock);
    this.injector = new FaultInjector(trial.faults, clock, this.timeline);
    this.#settleLoop = new SettleLoop(this, setup.quietMs);
    const server = new MemoryServer({
      kinds,
      clock,
      random,
      uid: (object) => this.#normalizer.uidFor(object),
      garbageCollection: 'manual',
      review: options.review,
      objects: [setup.electionConfig, ...(options.objects ?? [])],
    });
    this.server = server;
    this.recreation = new Recreation(server, options.recreate);
    const webhooks = new MemoryWebhooks(server, clock);
    webhooks.install(plan, { name: app.name, systemNamespace: start.systemNamespace, kinds });
    const outside = options.outside?.create({ clock, random: seededRandom('outside', trial.seed) }) as Outside;
    this.#replicaManager = new ReplicaManager(this, {
      setup,
      random,
      webhooks,
      elected: options.replicas === 2 || trial.faults.some(({ kind }) => kind === 'lost-leadership'),
      partsFor: (replica) => {
        const watch = { read: () => this.#outsideJson(), wrote: (call: string) => this.#called(replica.name, call) };
        return options.outside?.provide?.(outsideProxy(outside, this, replica, watch)) ?? [];
      },
    });
    this.#state = stateOf(server, this.#replicaManager, clock, outside);
    const { workloads = {}, containers } = options;
    if (workloads) this.#workloads = new SimulatedWorkloads(this, { pod: (pod) => workloads.pod?.(pod, this.#state) });
    server.containers = {
      ...(containers?.logs && { logs: (request) => containers.logs?.(request, this.#state) ?? '' }),
      ...(containers?.exec && { exec: (request) => this.#exec(request) }),
    };
  }

  fail(check: SimulationCheck, message: string | undefined, cause?: unknown): void {
    if (message) this.failure ??= { check, message, at: this.timeline.length, cause };
  }

  async play(options: RunOptions): Promise<void> {
    for (const object of this.server.list()) this.#normalizer.saw(object);
    this.server.onCommit((commit) => this.#committed(commit));
    this.#collect();
    this.#workloads?.wake();
    let over = false;
    void this.#act(options)
      .catch((error: unknown) => this.fail('scenario', `The scenario fails: ${messageOf(error)}`, error))
      .finally(() => (over = true));
    try {
      await this.#settleLoop.run(
        () => over || this.failure !== undefined || this.server.unmodelled.length > 0,
        (awaited) => {
          const stall = stallOf(this.#replicaManager.replicas, awaited, this.recreation.awaited);
          if (stall) this.fail(stall.check, stall.message);
        },
      );
    } finally {
      this.#replicaManager.end();
    }
    const [unmodelled] = this.server.unmodelled;
    if (unmodelled) this.failure = { check: 'modelled', message: unmodelled.message, at: this.timeline.length };
  }

  async #act({ points, settleAround }: RunOptions): Promise<void> {
    const { options } = this.#setup;
    const fault = this.#trial.faults.find(({ kind }) => kind === 'recreate');
    const point = fault && points?.[fault.at];
    const user: User = new User(this, this.#settleLoop, {
      wrote: (request, reply) => this.recreation.wrote(request, reply),
      settled: () => this.#record(),
      between: async () => {
        this.#workloads?.wake();
        if (this.recreation.pause() !== point?.pause || !fault) return false;
        await this.recreation.inject(fault, point.id, this, user, settleAround ? this.#settleLoop : undefined);
        return true;
      },
    });
    await this.#replicaManager.start();
    await user.turn();
    await onOwnStack(options.scenario.bind(options), user.scenario(this.#state, seededRandom(USER)));
    await this.#settleLoop.settled();
    if (this.failure) return;
    this.#record();
    this.fail(
      'no-stuck-finalizer',
      stuckFinalizer(this.settledStates.at(-1)?.snapshot.objects ?? [], this.#usersFinalizers),
    );
    this.fail('invariant', brokenInvariant(options.invariants?.atEnd, this.#state));
    user.leave();
  }

  #record(): void {
    const { options } = this.#setup;
    const compared = this.server.list().filter((object) => {
      const kind = this.server.kindOf(object);
      return !(kind && isBookkeeping(kind)) && !this.#madeByWorkloads.has(object.metadata.uid);
    });
    this.timeline.add('', 'all has settled');
    const snapshot = this.#normalizer.snapshot(compared, this.#outsideJson(), options.normalize?.bind(options));
    this.settledStates.push({ snapshot, at: this.timeline.length });
  }

  #outsideJson(): string {
    const { outside } = this.#setup.options;
    return outsideJson(outside?.state ? outside.state(this.#state.outside) : this.#state.outside);
  }

  #committed(commit: Commit): void {
    const { user, kind, before, after } = commit;
    const object = (after ?? before) as Stored;
    if (!before) this.#normalizer.saw(object);
    if (isBookkeeping(kind)) {
      if (holderOf(before) === holderOf(after)) return;
      this.timeline.add(user, `${holderOf(after) ? 'takes' : 'gives up'} ${describeObject(object)}`);
      return this.#settleLoop.markActive();
    }
    this.#collect();
    this.#workloads?.committed(commit);
    if (user === WORKLOADS && !before) this.#madeByWorkloads.add(object.metadata.uid);
    if (user === OTHER_WRITER) return;
    this.timeline.add(user === 'garbage-collector' ? 'collector' : user, commit);
    if (user === USER) {
      const known = before?.metadata.finalizers;
      for (const name of after?.metadata.finalizers ?? []) if (!known?.includes(name)) this.#usersFinalizers.add(name);
    }
    this.#changed(user, describeObject(object), commit);
  }

  #exec(request: ExecRequest): Partial<ExecResult> {
    const before = this.#outsideJson();
    const result = this.#setup.options.containers?.exec?.(request, this.#state) ?? {};
    if (this.#outsideJson() !== before) this.#called(request.user, `a command in ${describeObject(request.pod)}`);
    return result;
  }

  #called(process: string, call: string): void {
    this.timeline.add(process, `changes the outside: ${call}`);
    this.#changed(process, 'the outside');
  }

  #changed(who: string, what: string, commit?: Commit): void {
    this.fail('invariant', brokenInvariant(this.#setup.options.invariants?.always, this.#state, commit));
    if (who === WORKLOADS) this.#settleLoop.markActive();
    else this.#settleLoop.changed(what);
    this.#workloads?.offerFault();
    this.#replicaManager.wrote(who);
  }

  #collect(): void {
    if (this.#collecting) return;
    this.#collecting = true;
    const run = (): void => {
      const step = this.scheduler.choose(this.server.garbage());
      this.#collecting = false;
      step?.run();
    };
    this.scheduler.add({ run });
  }
}
