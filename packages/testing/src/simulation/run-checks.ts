import type { RunObserver } from '@keelson/injection';
import type { Commit } from '../memory/index.js';
import type { SimulationContext } from './context.js';
import type { SimulateOptions } from './options.js';
import { ownedChange, type OwnedChange, type RandomData } from './random-data.js';
import { ReadyMarks } from './ready-marks.js';
import type { Replica } from './replica.js';

type Options = Pick<SimulateOptions, 'expectedErrors' | 'bestEffortWrites' | 'rotates' | 'onRead'>;

/** The checks of what the processes do that need no invariant. */
export class RunChecks {
  readonly observer: RunObserver;
  /** Kept to learn what becomes of random data. */
  readonly changes: OwnedChange[] = [];
  readonly #context: SimulationContext;
  readonly #options: Options;
  readonly #randomData: RandomData;
  readonly #marks = new ReadyMarks();

  constructor(context: SimulationContext, options: Options, randomData: RandomData) {
    this.#context = context;
    this.#options = options;
    this.#randomData = randomData;
    this.observer = { marking: (_, marks) => this.#marks.add(marks), read: (_, read) => options.onRead?.(read) };
  }

  wrote(commit: Commit, writer: Replica | undefined): void {
    const { server, injector } = this.#context;
    this.#context.fail('ready-is-marked', this.#marks.problem(commit));
    this.#context.fail('no-early-release', writer?.unconfirmedWrites.problem(commit, this.#options.bestEffortWrites));
    const change = ownedChange(server, commit);
    if (!change?.before) return;
    this.changes.push(change);
    // After these a secret is rightly new, and so is all that is derived from it.
    const isRedrawn = [...injector.fired].some(({ kind }) => kind === 'recreate' || kind === 'child-deletion');
    const problem = this.#randomData.problem(change, isRedrawn);
    if (problem && !this.#options.rotates?.(change.before)) this.#context.fail('keeps-data', problem);
  }

  settled(replicas: readonly Replica[]): void {
    for (const { failingKeys } of replicas)
      this.#context.fail('no-failing-key', failingKeys.problem(this.#options.expectedErrors));
  }
}
