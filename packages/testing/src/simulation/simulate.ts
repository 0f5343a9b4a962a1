import { SimulationError } from './error.js';
import { drawTrial } from './faults.js';
import { Judge, type Verdict } from './judge.js';
import { FAULT_KINDS, type FaultKind, type SimulateOptions, type SimulationResult } from './options.js';
import { seedsOf, setUp } from './setup.js';
import { shrink } from './shrink.js';

async function assertPassed<Outside>(verdict: Verdict, judge: Judge<Outside>): Promise<void> {
  if (!verdict.failure) return;
  const least = verdict === judge.undisturbed ? verdict : await shrink(verdict, (trial) => judge.try(trial));
  const again = await judge.try(least.trial);
  const story = ({ failure, timeline }: Verdict): string => [failure?.message, ...timeline()].join('\n');
  throw new SimulationError(least, least.failure ?? verdict.failure, story(again) === story(least));
}

/**
 * Plays a scenario against real controllers on an API server in memory: once undisturbed, and then once for each seed,
 * with faults and in another order. Rejects with a `SimulationError` for the first seed that fails a check.
 */
export async function simulate<Outside = undefined>(options: SimulateOptions<Outside>): Promise<SimulationResult> {
  const seeds = seedsOf(options);
  const setup = setUp(options);
  const judge = await Judge.of(setup);
  await assertPassed(judge.undisturbed, judge);

  const faults = Object.fromEntries(FAULT_KINDS.map((kind) => [kind, 0])) as Record<FaultKind, number>;
  const crashPoints = new Set<number>();
  for (const seed of seeds) {
    if (seed === 0) continue;
    const verdict = await judge.try(drawTrial(seed, setup.faults, judge.counts));
    await assertPassed(verdict, judge);
    for (const { kind, at } of verdict.fired) {
      faults[kind]++;
      if (kind === 'crash' && verdict.trial.order === 0) crashPoints.add(at);
    }
  }
  return { runs: seeds.length, faults, writes: judge.counts.write, writesCrashedAfter: crashPoints.size };
}
