import type { Frozen, KubeObject } from '@keelson/kube';
import type { SimulateOptions } from '../simulation/index.js';

/** What `keelson.check.ts` exports by default. All of it is optional. */
export interface CheckOptions<Outside = undefined> extends Omit<
  SimulateOptions<Outside>,
  'controllers' | 'scenario' | 'seeds' | 'recreate'
> {
  /** The objects that histories are made of. Without any, one is drawn from the schema of each of the program's kinds. */
  readonly samples?: readonly Frozen<KubeObject>[] | undefined;
  /** How many runs with faults, over all histories. Default: 300. */
  readonly seeds?: number | undefined;
  /** Chooses the histories. Default: 1. */
  readonly seed?: number | undefined;
}

/** What a check that passed has covered. */
export interface CheckResult {
  readonly histories: number;
  /** How many runs had faults. */
  readonly runs: number;
}

/** How far a check has come. */
export interface CheckProgress extends CheckResult {
  readonly of: number;
  /** A failure has been found, and a shorter history of it is being looked for. */
  readonly isShrinking: boolean;
}
