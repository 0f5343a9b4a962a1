import { messageOf, type ExecResult, type KubeObject } from '@keelson/kube';
import { MemoryWebhooks } from '../admission/index.js';
import { describeObject } from '../diff.js';
import { MemoryServer, type Commit, type ExecRequest, type Stored } from '../memory/index.js';
import type { Roles } from '../roles.js';
import { WORKLOADS } from '../workloads/index.js';
import { brokenInvariant, differenceIn, stallOf, stuckFinalizer, type Failure } from './checks.js';
import { ChildFaults } from './child-faults.js';
import { FaultInjector } from './fault-injector.js';
import type { Trial } from './faults.js';
import { ReplicaManager } from './replica-manager.js';
import { OTHER_WRITER } from './simulated-transport.js';
import { SimulatedWorkloads } from './simulated-workloads.js';
import { Normalizer, type Snapshot } from './normalize.js';
import type { SimulatedState, SimulationCheck } from './options.js';
import { outsideJson, outsideProxy } from './outside.js';
import { seededRandom } from './random.js';
import { RandomData } from './random-data.js';
import { RunChecks } from './run-checks.js';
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
  /** Nothing is known of it in the first undisturbed runs. */
  readonly randomData?: RandomData;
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
  /** In an undisturbed run, the objects at each of those before the user's `normalize`. */
  readonly settledObjects: (readonly KubeObject[])[] = [];
  readonly roles: Roles;
  readonly checks: RunChecks;
  failure: Failure | undefined;
  /** The real timers and I/O that it left under way. */
  realResources: string[] = [];
  readonly #setup: Setup<Outside>;
  readonly #trial: Trial;
  readonly #runOptions: RunOptions;
  readonly #randomData: RandomData;
  readonly #childFaults = new ChildFaults(this);
  readonly #settleLoop: SettleLoop;
  readonly #replicaManager: ReplicaManager;
  readonly #state: SimulatedState<Outside>;
  readonly #workloads: SimulatedWorkloads | undefined;
  readonly #normalizer = new Normalizer();
  readonly #usersFinalizers = new Set<string>();
  readonly #madeByWorkloads = new Set<string | undefined>();
  #collecting = false;

  constructor(setup: Setup<Outside>, trial: Trial, runOptions: RunOptions) {
    const { options, app, plan, start, kinds } = setup;
    this.#setup = setup;
    this.#trial = trial;
    this.#runOptions = runOptions;
    this.#randomData = runOptions.randomData ?? new RandomData();
    this.roles = setup.roles;
    this.checks = new RunChecks(this, options, this.#randomData);
    this.scheduler = new Scheduler(trial.order === 0 ? undefined : seededRandom('order', trial.seed, trial.order));
    const { clock } = this.scheduler;
    this.timeline = new Timeline(clock);
    this.injector = new FaultInjector(trial.faults, clock, this.timeline);
    this.#settleLoop = new SettleLoop(this, setup.quietMs);
    const server = new MemoryServer({
      kinds,
      clock,
      random: seededRandom('server', trial.seed),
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
      random: seededRandom(trial.otherChance ? 'other run' : 'run', trial.seed),
      observer: this.checks.observer,
      webhooks,
      elected:
        (options.replicas ?? (setup.elects ? 2 : 1)) === 2 ||
        trial.faults.some(({ kind }) => kind === 'lost-leadership' || kind === 'failover'),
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

  async play(): Promise<void> {
    for (const object of this.server.list()) this.#normalizer.saw(object);
    this.server.onCommit((commit) => this.#committed(commit));
    this.#collect();
    this.#workloads?.wake();
    let over = false;
    void this.#act(this.#runOptions)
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
        const harmed = await this.#harmChild();
        if (this.recreation.pause() !== point?.pause || !fault) return harmed;
        await this.recreation.inject(fault, point.id, this, user, settleAround ? this.#settleLoop : undefined);
        return true;
      },
    });
    await this.#replicaManager.start();
    // A new leader catches up with its caches, which would hide the races of the scenario's first steps.
    await this.scheduler.idle();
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

  /** It happens at rest, and the next rest must be the same: nothing else can then explain a difference. */
  async #harmChild(): Promise<boolean> {
    const fault = this.#childFaults.children.length > 0 ? this.injector.faultAt('pause with children') : undefined;
    if (!fault) return false;
    await this.#settleLoop.settled();
    const before = this.#snapshot();
    const candidates = this.#childFaults.children.filter(
      (child) => fault.kind !== 'child-edit' || !this.#randomData.has(child),
    );
    const harm = await this.#childFaults.strike(fault, candidates);
    if (!harm) return true;
    await this.#settleLoop.settled();
    const details = differenceIn(before, this.#snapshot());
    this.fail('repairs-child', details && `After ${harm}, that is not repaired.\n\n${details}`);
    return true;
  }

  #record(): void {
    this.timeline.add('', 'all has settled');
    this.settledStates.push({ snapshot: this.#snapshot(), at: this.timeline.length });
    if (this.#trial.seed === 0) this.settledObjects.push(this.#normalizer.snapshot(this.#compared(), 'null').objects);
    this.checks.settled(this.#replicaManager.replicas);
  }

  #compared(): Stored[] {
    return this.server.list().filter((object) => {
      const kind = this.server.kindOf(object);
      return !(kind && isBookkeeping(kind)) && !this.#madeByWorkloads.has(object.metadata.uid);
    });
  }

  #snapshot(): Snapshot {
    const { options } = this.#setup;
    const { objects, outside } = this.#normalizer.snapshot(
      this.#compared(),
      this.#outsideJson(),
      options.normalize && ((object): false | void => options.normalize?.(object, this.#state)),
    );
    const snapshot = { objects: objects.map((object) => this.#randomData.mask(object)), outside };
    return options.reduce?.(snapshot) ?? snapshot;
  }

  #outsideJson(): string {
    const { outside } = this.#setup.options;
    return outsideJson(outside?.state ? outside.state(this.#state.outside, this.#state) : this.#state.outside);
  }

  #committed(commit: Commit): void {
    const { user, kind, before, after } = commit;
    const object = (after ?? before) as Stored;
    if (!before) this.#normalizer.saw(object);
    if (isBookkeeping(kind)) {
      if (holderOf(before) === holderOf(after)) return;
      const how = holderOf(after) ? 'takes' : user === 'seed' ? 'lets expire' : 'gives up';
      this.timeline.add(user === 'seed' ? 'time' : user, `${how} ${describeObject(object)}`);
      return this.#settleLoop.markActive();
    }
    this.#collect();
    this.#workloads?.committed(commit);
    if (user === WORKLOADS && !before) this.#madeByWorkloads.add(object.metadata.uid);
    if (user === OTHER_WRITER) return;
    this.timeline.add(user === 'garbage-collector' ? 'collector' : user, commit);
    if (user.startsWith('process-')) {
      if (!before) this.#childFaults.created(object);
      this.checks.wrote(
        commit,
        this.#replicaManager.replicas.find(({ name }) => name === user),
      );
    } else if (user === USER) {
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
