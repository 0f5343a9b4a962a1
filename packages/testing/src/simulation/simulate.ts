import type { Failure } from './checks.js';
import { SimulationError } from './error.js';
import { drawTrial } from './faults.js';
import { TrialRunner, type TrialResult } from './trial-runner.js';
import { FAULT_KINDS, type FaultKind, type SimulateOptions, type SimulationResult } from './options.js';
import { seedsOf, setUp } from './setup.js';
import { shrink } from './shrink.js';

/** Shrinks the faults of a trial that has failed, and tells its story. */
export async function errorOf<Outside>(
  outcome: TrialResult,
  failure: Failure,
  runner: TrialRunner<Outside>,
): Promise<SimulationError> {
  const least = outcome === runner.undisturbed ? outcome : await shrink(outcome, (trial) => runner.try(trial));
  const again = await runner.try(least.trial);
  const story = (result: TrialResult): string => [result.failure?.message, ...result.timeline()].join('\n');
  return new SimulationError(least, least.failure ?? failure, story(again) === story(least));
}

async function assertPassed<Outside>(outcome: TrialResult, runner: TrialRunner<Outside>): Promise<void> {
  if (outcome.failure) throw await errorOf(outcome, outcome.failure, runner);
}

/**
 * Plays a scenario against real controllers on an API server in memory: once undisturbed, and then once for each seed,
 * with faults and in another order. Rejects with a `SimulationError` for the first seed that fails a check.
 *
 * @example
 * ```ts
 * await simulate({
 *   controllers: app,
 *   async scenario({ client, settle }) {
 *     await client(Site).create(site);
 *     await settle();
 *     await client(Site).delete(site.metadata);
 *   },
 * });
 * ```
 */
export async function simulate<Outside = undefined>(options: SimulateOptions<Outside>): Promise<SimulationResult> {
  const seeds = seedsOf(options);
  const setup = setUp(options);
  const runner = await TrialRunner.of(setup);
  await assertPassed(runner.undisturbed, runner);

  const faults = Object.fromEntries(FAULT_KINDS.map((kind) => [kind, 0])) as Record<FaultKind, number>;
  const crashPoints = new Set<number>();
  for (const seed of seeds) {
    if (seed === 0) continue;
    const outcome = await runner.try(drawTrial(seed, setup.faults, runner.counts));
    await assertPassed(outcome, runner);
    for (const { kind, at } of outcome.fired) {
      faults[kind]++;
      if (kind === 'crash' && outcome.trial.order === 0) crashPoints.add(at);
    }
  }
  return { runs: seeds.length, faults, writes: runner.counts.write, writesCrashedAfter: crashPoints.size };
}
