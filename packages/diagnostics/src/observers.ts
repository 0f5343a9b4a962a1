import {
  logger,
  provide,
  runObserver,
  token,
  type Logger,
  type Provision,
  type RunObserver,
  type Token,
} from '@keelson/injection';
import { journal } from './journal/journal.js';
import { loopReports } from './loops/loop-reports.js';
import { tracing } from './tracing/tracing.js';

/** Takes any number of observers of a program's runs. */
export interface RunObservers {
  /**
   * Has the observer told of every run from now on. Its methods are called synchronously, and what they throw is
   * logged.
   */
  add(observer: RunObserver): void;
}

type Notifications = Omit<Required<RunObserver>, 'instrument' | 'activeInstrumentation' | 'marking'>;

/** One observer that passes each call on to all of a list, in order. One that throws is logged, and harms no run. */
function broadcastTo(all: readonly RunObserver[], log: Logger): Notifications {
  const each = (notify: (observer: RunObserver) => void): void => {
    for (const observer of all) {
      try {
        notify(observer);
      } catch (error) {
        log.error('An observer of runs failed', { error });
      }
    }
  };
  return {
    enqueued: (controller, key, cause) => each((to) => to.enqueued?.(controller, key, cause)),
    delayed: (controller, key, delayMs, reason) => each((to) => to.delayed?.(controller, key, delayMs, reason)),
    skipped: (controller, key) => each((to) => to.skipped?.(controller, key)),
    forgotten: (controller, key) => each((to) => to.forgotten?.(controller, key)),
    started: (run) => each((to) => to.started?.(run)),
    read: (run, read) => each((to) => to.read?.(run, read)),
    wrote: (run, write) => each((to) => to.wrote?.(run, write)),
    finished: (run, report) => each((to) => to.finished?.(run, report)),
    loopFound: (controller, key, loop) => each((to) => to.loopFound?.(controller, key, loop)),
    loopEnded: (controller, key) => each((to) => to.loopEnded?.(controller, key)),
  };
}

const observerList: Token<RunObserver[]> = token('', {
  inject: { journal, loopReports, tracing },
  create: (given): RunObserver[] => [given.journal, given.loopReports, given.tracing],
});

/**
 * Add an observer in `create`, which runs before any controller starts.
 *
 * @example
 * ```ts
 * const audit = provide(token<void>('audit log'), {
 *   inject: { observers: runObservers, log: logger },
 *   create: ({ observers, log }) => observers.add({ wrote: (run, { verb }) => log.info('Wrote', { run: run.id, verb }) }),
 * });
 * ```
 */
export const runObservers: Token<RunObservers> = token('run observers', {
  inject: { observerList },
  create: (given): RunObservers => ({ add: (observer) => void given.observerList.push(observer) }),
});

/** Makes the controllers of a program report to the journal, the loop reports, tracing, and all in `runObservers`. */
export const observing: Provision = provide(runObserver, {
  inject: { observerList, tracing, logger },
  create: (given): RunObserver => ({
    ...broadcastTo(given.observerList, given.logger),
    instrument: (run) => given.tracing.instrument(run),
    activeInstrumentation: () => given.tracing.tracer?.active,
  }),
});
