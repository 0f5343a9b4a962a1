import { clock, logger, token, type Logger, type Token } from '@keelson/injection';
import type { Clock } from '@keelson/kube';
import { Authorship } from './authorship.js';
import { LoopGuard, type GuardSetup } from './loop-guard.js';

/** The loop guards of a program. They share what was written, since a loop can pass through several controllers. */
export class Loops {
  readonly #guards = new Map<string, LoopGuard>();
  readonly #shared: Omit<GuardSetup, 'controller' | 'cache'>;

  constructor(time: Clock, log: Logger, longestDelayMs: number) {
    this.#shared = { clock: time, log, longestDelayMs, authorship: new Authorship() };
  }

  of(controller: string): Pick<LoopGuard, 'found' | 'size' | 'loopOf'> | undefined {
    return this.#guards.get(controller);
  }

  open(controller: string, cache: GuardSetup['cache']): LoopGuard {
    const guard = new LoopGuard({ ...this.#shared, log: this.#shared.log.with({ controller }), controller, cache });
    this.#guards.set(controller, guard);
    return guard;
  }
}

/** A simulation makes it 0, since a loop that is slowed could pass for a program at rest. */
export const longestLoopDelayMs: Token<number> = token('longest loop delay', { value: 30_000 });

export const loops: Token<Loops> = token('loops', {
  inject: { clock, logger, longestLoopDelayMs },
  create: (given) => new Loops(given.clock, given.logger, given.longestLoopDelayMs),
});
