import type { Write } from '@keelson/kube';
import type { Logger } from './logger.js';
import { token, type Dependencies, type Injected, type Token } from './token.js';

/** What a run's keys belong to: one controller. */
export interface Dependant {
  readonly name: string;
  /** Asks for a key to run again. Keys in the `slow` lane give way to others. */
  wake(key: string, lane?: 'fast' | 'slow'): void;
}

/** One reconcile of one key, as the things made for it see it. */
export interface Run {
  readonly dependant: Dependant;
  readonly key: string;
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** Throws once the run is over. */
  assertActive(): void;
  /** Throws once the run is over or aborted, or this replica may no longer own its key. */
  assertMayWrite(): void;
  /** Hears how each write of the run's clients ended. */
  wrote(write: Write): void;
  /** The key will not run again until this has settled. */
  holdKeyUntil(settled: Promise<unknown>): void;
  /** Lets another key have this run's worker while it waits. */
  park<T>(waiting: Promise<T>): Promise<T>;
}

/** The run that a `run`-scoped value is being made for. */
export const currentRun: Token<Run> = token('the current run');

/** A token whose value makes another token's value for a run. Only the container can provide it. */
export interface RunFactoryToken<T> extends Token<(run: Run) => T> {
  readonly makes: Token<T>;
}

/** The one way from a singleton to what belongs to a run: a function that makes those values for a run. */
export function perRun<D extends Dependencies>(dependencies: D): Token<(run: Run) => Injected<D>> {
  const makes = token<Injected<D>, D>('', { scope: 'run', inject: dependencies, create: (values) => values });
  const factory: RunFactoryToken<Injected<D>> = { ...token<never>(''), makes };
  return factory;
}

/** What a service needs in order to wait or write on behalf of a run. */
export type RunControl = Pick<Run, 'signal' | 'park' | 'assertMayWrite'>;

/** The current run, for a `run`-scoped token that hands work to something shared, such as a writer of batches. */
export const runControl: Token<RunControl> = currentRun;
