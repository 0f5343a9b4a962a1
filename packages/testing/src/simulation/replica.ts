import {
  clock,
  provide,
  random,
  restoreCheckIntervalMs,
  runObserver,
  type Part,
  type RunObserver,
} from '@keelson/injection';
import type { Clock, Random } from '@keelson/kube';
import { controllerRegistry, maxLoopDelayMs } from '@keelson/reconciler';
import { start, type Program, type RunningProgram, type StartOptions } from '@keelson/runtime';
import type { MemoryReply, Route } from '../memory/index.js';
import { loggerTo } from '../under-test.js';
import { FailingKeys } from './failing-keys.js';
import { SimulatedTransport } from './simulated-transport.js';
import { UnconfirmedWrites } from './unconfirmed-writes.js';
import type { SimulatedProcess, SimulationContext } from './context.js';

/** One process of the program. It is never stopped: once dead, nothing reaches it and nothing leaves it. */
export class Replica implements SimulatedProcess {
  readonly name: string;
  dead = false;
  /** Set once it is ready. */
  running: RunningProgram | undefined;
  readonly watches: SimulatedProcess['watches'] = new Set();
  readonly failingKeys = new FailingKeys();
  readonly unconfirmedWrites = new UnconfirmedWrites();
  readonly die: () => void;
  readonly #context: SimulationContext;
  /** While it is frozen: the timers that fell due. */
  #overdue: Set<() => void> | undefined;

  constructor(name: string, context: SimulationContext, die: () => void) {
    this.die = die;
    this.name = name;
    this.#context = context;
  }

  get frozen(): boolean {
    return this.#overdue !== undefined;
  }

  /** The controllers that have a run which has not ended. */
  get busy(): string[] {
    const controllers = this.running?.get(controllerRegistry).states ?? [];
    return controllers.filter(({ runningMs }) => runningMs.length > 0).map(({ name }) => name);
  }

  answered(write: Route, reply: MemoryReply): void {
    this.failingKeys.answered(write, reply);
  }

  async start(app: Program, options: StartOptions, chance: Random, parts: Part, others: RunObserver): Promise<void> {
    const keys = this.failingKeys;
    const observers = [keys, this.unconfirmedWrites];
    const observer: RunObserver = {
      ...others,
      wrote: (run, write) => observers.forEach((each) => each.wrote(run, write)),
      finished: (run, report) => observers.forEach((each) => each.finished(run, report)),
      forgotten: keys.forgotten.bind(keys),
    };
    this.running = await start(app, {
      ...options,
      transport: new SimulatedTransport(this.#context, this),
      log: loggerTo((line) => this.dead || this.#context.timeline.add(this.name, line)),
      hostname: this.name,
      // A controller that only the resync saves would be wrong for ten hours.
      resyncMs: Infinity,
      overrides: [
        provide(runObserver, { value: observer }),
        options.overrides ?? [],
        parts,
        provide(clock, { value: this.#clock() }),
        provide(maxLoopDelayMs, { value: 0 }),
        provide(restoreCheckIntervalMs, { value: Infinity }),
        provide(random, { value: chance }),
      ],
    });
  }

  deliver(run: () => void): void {
    if (!this.dead) this.#context.scheduler.add({ run: () => this.dead || run(), blocked: () => this.frozen });
  }

  freeze(): void {
    this.#overdue = new Set();
  }

  thaw(): void {
    const overdue = this.#overdue ?? [];
    for (const callback of overdue) if (!this.dead) callback();
    this.#overdue = undefined;
  }

  #clock(): Clock {
    const shared = this.#context.scheduler.clock;
    return {
      ...shared,
      breathe: () => new Promise((resolve) => this.deliver(resolve)),
      after: (ms, callback) => {
        const fire = (): void => callback();
        const cancel = shared.after(ms, () => this.dead || (this.#overdue ? this.#overdue.add(fire) : fire()));
        return () => {
          cancel();
          this.#overdue?.delete(fire);
        };
      },
    };
  }
}
