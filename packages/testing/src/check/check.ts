import type { Part } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';
import type { Program } from '@keelson/runtime';
import fc from 'fast-check';
import { SimulationError, type SimulationCheck } from '../simulation/index.js';
import { FIRST_ERROR_SEED, type InjectionCounts } from '../simulation/faults.js';
import { below, seededRandom } from '../simulation/random.js';
import { errorOf } from '../simulation/simulate.js';
import { HistoryChecker, type Finding } from './history-checker.js';
import { drawsOf, plainDrawsOf, type Draw } from './history.js';
import type { CheckOptions, CheckProgress, CheckResult } from './options.js';
import { printScenario } from './steps.js';

const DEFAULT_SEEDS = 300;
const SEEDS_FOR_A_HISTORY = 6;
/** Each history costs several undisturbed runs, so a long check gives each more seeds instead. */
const MAX_HISTORIES = 400;
/** A plain history gets a crash and a server error at each write, up to this many. */
const MAX_SWEPT_WRITES = 40;
/** After this long, the shortest history so far is reported. */
const MAX_SHRINK_MS = 15_000;

/** A history has failed. The message tells the story, and ends with `scenario`. */
export class CheckError extends KeelsonError {
  override readonly name = 'CheckError';
  readonly check: SimulationCheck;
  /** A call of `simulate`, to paste into a test. */
  readonly scenario: string;

  /** @internal */
  constructor(failure: SimulationError, scenario: string) {
    super(`${failure.message.replace(/\n\nTo replay it, .*$/, '')}\n\nTo play it in a test:\n\n${scenario}`, {
      cause: failure,
    });
    this.check = failure.check;
    this.scenario = scenario;
  }
}

/** Odd seeds crash after one write each. */
const crashSeed = (write: number): number => 2 * write + 1;
const sweep = (count: number): number[] => Array.from({ length: Math.min(count, MAX_SWEPT_WRITES) }, (_, at) => at);
const crashSeeds = ({ write }: InjectionCounts): number[] => sweep(write).map(crashSeed);
/** Attempts include the writes that change nothing or meet a conflict. They are swept from the last, where the clean-up is. */
const errorSeeds = ({ attempt }: InjectionCounts): number[] =>
  sweep(attempt).map((at) => FIRST_ERROR_SEED + attempt - 1 - at);

/** A third of them crash after one write, and the rest mix faults. */
function someSeeds(length: number, writes: number, ...words: number[]): number[] {
  const random = seededRandom('seeds', ...words);
  return Array.from({ length }, (_, at) =>
    at % 3 === 0 ? crashSeed(below(random, writes)) : 1000 + below(random, 1_000_000),
  );
}

/** A shorter history shifts every fault, so the failed seed is tried among others. */
function seedsLike<Outside>({ outcome: { trial } }: Finding<Outside>, counts: InjectionCounts): number[] {
  if (trial.seed === 0) return [];
  return [
    trial.seed,
    ...(trial.order === 0
      ? (trial.seed < FIRST_ERROR_SEED ? crashSeeds : errorSeeds)(counts)
      : [1, 2].flatMap((round) => someSeeds(SEEDS_FOR_A_HISTORY, counts.write, round))),
  ];
}

async function errorFor<Outside>({ steps, runner, outcome, failure }: Finding<Outside>): Promise<CheckError> {
  const error = outcome.failure ? await errorOf(outcome, failure, runner) : new SimulationError(outcome, failure, true);
  return new CheckError(error, printScenario(steps, error.seed));
}

/**
 * Simulates a program with no scenario to write. It draws histories of creating, editing and deleting the samples, plays each
 * with faults, and compares its end with a fresh creation. Rejects with a `CheckError` for the shortest one that fails.
 */
export async function check<Outside = undefined>(
  controllers: Program | Part,
  { samples = [], seeds = DEFAULT_SEEDS, seed = 1, ...options }: CheckOptions<Outside> = {},
  onProgress: (progress: CheckProgress) => void = (): void => {},
): Promise<CheckResult> {
  if (!Number.isSafeInteger(seeds) || seeds < 1)
    throw new KeelsonError(`"seeds" is ${seeds}. Give how many to run, such as 300.`);
  const checker = await HistoryChecker.of({ ...options, controllers }, samples);
  const seedsForEach = Math.max(SEEDS_FOR_A_HISTORY, Math.ceil(seeds / MAX_HISTORIES));
  const count = { histories: 0, runs: 0 };
  const plain = plainDrawsOf(checker.samples);
  const known = new Map<string, boolean>();
  let found: Finding<Outside> | undefined;
  let shrinksUntil = Infinity;

  function* counted(counts: InjectionCounts): Generator<number> {
    for (const one of [
      ...(count.histories <= plain.length ? [...crashSeeds(counts), ...errorSeeds(counts)] : []),
      ...someSeeds(seedsForEach, counts.write, seed, count.histories),
    ]) {
      if (count.runs === seeds) return;
      count.runs++;
      onProgress({ ...count, of: seeds, isShrinking: false });
      yield one;
    }
  }

  async function passes(draw: Draw): Promise<boolean> {
    if (found ? performance.now() > shrinksUntil : count.runs === seeds) return true;
    const history = await checker.stepsOf(draw);
    const id = printScenario(history.steps, 0);
    const earlier = found;
    if (earlier && known.has(id)) return known.get(id) ?? true;
    if (!earlier) count.histories++;
    const finding = await checker.findingIn(history, (counts) =>
      earlier ? seedsLike(earlier, counts) : counted(counts),
    );
    const fails = !!finding && (!earlier || finding.failure.check === earlier.failure.check);
    if (fails) {
      found = finding;
      if (!earlier) shrinksUntil = performance.now() + MAX_SHRINK_MS;
      onProgress({ ...count, of: seeds, isShrinking: true });
    }
    if (found) known.set(id, !fails);
    return !fails;
  }

  const { length } = checker.samples;
  const numRuns = Math.ceil(seeds / seedsForEach);
  const result = await fc.check(fc.asyncProperty(drawsOf(length), passes), {
    seed,
    numRuns,
    unbiased: true,
    examples: plain.map((draw): [Draw] => [draw]),
  });
  if (found) throw await errorFor(found);
  if (result.failed) throw result.errorInstance;
  return count;
}
