import { messageOf } from '@keelson/kube';
import { MemoryWebhooks } from '../admission/index.js';
import { describeObject } from '../diff.js';
import { MemoryServer, type Commit, type Stored } from '../memory/index.js';
import { brokenInvariant, stallOf, stuckFinalizer, type Failure } from './checks.js';
import { Disturber } from './disturber.js';
import type { Trial } from './faults.js';
import { Fleet } from './fleet.js';
import { RIVAL } from './link.js';
import { Normalizer, type Snapshot } from './normalize.js';
import type { SimulatedState, SimulationCheck } from './options.js';
import { outsideJson, standIn } from './outside.js';
import { seededRandom } from './random.js';
import { Recreation, type Opening } from './recreation.js';
import { Scheduler } from './scheduler.js';
import { Settling } from './settling.js';
import type { Setup } from './setup.js';
import { isBookkeeping, type Stage } from './stage.js';
import { stateOf } from './state.js';
import { Timeline } from './timeline.js';
import { USER, User } from './user.js';

export interface RunOptions {
  /** Where the undisturbed run could re-create an object. */
  readonly openings?: readonly Opening[];
  /** Settles around a re-creation. */
  readonly calmly?: boolean;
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
export class Run<Outside> implements Stage {
  readonly server: MemoryServer;
  readonly scheduler: Scheduler;
  readonly disturber: Disturber;
  readonly timeline: Timeline;
  readonly recreation: Recreation;
  /** The state after each `settle`, and at the end. */
  readonly rests: { readonly snapshot: Snapshot; readonly at: number }[] = [];
  failure: Failure | undefined;
  /** The real timers and I/O that it left under way. */
  escapes: string[] = [];
  readonly #setup: Setup<Outside>;
  readonly #trial: Trial;
  readonly #settling: Settling;
  readonly #fleet: Fleet;
  readonly #state: SimulatedState<Outside>;
  readonly #normalizer = new Normalizer();
  readonly #usersFinalizers = new Set<string>();
  #collecting = false;

  constructor(setup: Setup<Outside>, trial: Trial) {
    const { options, app, plan, start, kinds } = setup;
    this.#setup = setup;
    this.#trial = trial;
    this.scheduler = new Scheduler(trial.order === 0 ? undefined : seededRandom('order', trial.seed, trial.order));
    const { clock } = this.scheduler;
    const random = seededRandom('run', trial.seed);
    this.timeline = new Timeline(clock);
    this.disturber = new Disturber(trial.faults, clock, this.timeline);
    this.#settling = new Settling(this, setup.quietMs);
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
    this.#fleet = new Fleet(this, {
      setup,
      random,
      webhooks,
      elected: options.replicas === 2 || trial.faults.some(({ kind }) => kind === 'lost-leadership'),
      partsFor: (replica) => {
        const watch = { read: () => this.#outsideJson(), wrote: (call: string) => this.#called(replica.name, call) };
        return options.outside?.provide(standIn(outside, this, replica, watch)) ?? [];
      },
    });
    this.#state = stateOf(server, this.#fleet, clock, outside);
  }

  fail(check: SimulationCheck, message: string | undefined, cause?: unknown): void {
    if (message) this.failure ??= { check, message, at: this.timeline.length, cause };
  }

  async play(options: RunOptions): Promise<void> {
    for (const object of this.server.list()) this.#normalizer.saw(object);
    this.server.onCommit((commit) => this.#committed(commit));
    this.#collect();
    let over = false;
    void this.#act(options)
      .catch((error: unknown) => this.fail('scenario', `The scenario fails: ${messageOf(error)}`, error))
      .finally(() => (over = true));
    try {
      await this.#settling.run(
        () => over || this.failure !== undefined || this.server.unmodelled.length > 0,
        (awaited) => {
          const stall = stallOf(this.#fleet.replicas, awaited, this.recreation.awaited);
          if (stall) this.fail(stall.check, stall.message);
        },
      );
    } finally {
      this.#fleet.end();
    }
    const [unmodelled] = this.server.unmodelled;
    if (unmodelled) this.failure = { check: 'modelled', message: unmodelled.message, at: this.timeline.length };
  }

  async #act({ openings, calmly }: RunOptions): Promise<void> {
    const { options } = this.#setup;
    const fault = this.#trial.faults.find(({ kind }) => kind === 'recreate');
    const opening = fault && openings?.[fault.at];
    const user: User = new User(this, this.#settling, {
      wrote: (request, reply) => this.recreation.wrote(request, reply),
      settled: () => this.#record(),
      between: async () => {
        if (this.recreation.pause() !== opening?.pause || !fault) return false;
        await this.recreation.strike(fault, opening.id, this, user, calmly ? this.#settling : undefined);
        return true;
      },
    });
    await this.#fleet.start();
    await user.turn();
    await onOwnStack(options.scenario.bind(options), user.scenario(this.#state, seededRandom(USER)));
    await this.#settling.settled();
    if (this.failure) return;
    this.#record();
    this.fail('no-stuck-finalizer', stuckFinalizer(this.rests.at(-1)?.snapshot.objects ?? [], this.#usersFinalizers));
    this.fail('invariant', brokenInvariant(options.invariants?.atEnd, this.#state));
    user.leave();
  }

  #record(): void {
    const { options } = this.#setup;
    const compared = this.server.list().filter((object) => {
      const kind = this.server.kindOf(object);
      return !kind || !isBookkeeping(kind);
    });
    this.timeline.add('', 'all has settled');
    const snapshot = this.#normalizer.snapshot(compared, this.#outsideJson(), options.normalize?.bind(options));
    this.rests.push({ snapshot, at: this.timeline.length });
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
      return this.#settling.stirred();
    }
    this.#collect();
    if (user === RIVAL) return;
    this.timeline.add(user === 'garbage-collector' ? 'collector' : user, commit);
    if (user === USER) {
      const known = before?.metadata.finalizers;
      for (const name of after?.metadata.finalizers ?? []) if (!known?.includes(name)) this.#usersFinalizers.add(name);
    }
    this.#changed(user, describeObject(object), commit);
  }

  #called(process: string, call: string): void {
    this.timeline.add(process, `changes the outside: ${call}`);
    this.#changed(process, 'the outside');
  }

  #changed(who: string, what: string, commit?: Commit): void {
    this.fail('invariant', brokenInvariant(this.#setup.options.invariants?.always, this.#state, commit));
    this.#settling.changed(what);
    this.#fleet.wrote(who);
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
