import { getActiveResourcesInfo } from 'node:process';
import { setImmediate } from 'node:timers';
import { difference, sameSnapshot, type Failure } from './checks.js';
import { UNDISTURBED, type InjectionCounts, type Fault, type Trial } from './faults.js';
import type { Snapshot } from './normalize.js';
import { RandomData } from './random-data.js';
import type { RecreationPoint } from './recreation.js';
import { Run, type RunOptions } from './run.js';
import type { Setup } from './setup.js';

export interface TrialResult {
  readonly trial: Trial;
  readonly fired: readonly Fault[];
  readonly failure: Failure | undefined;
  readonly timeline: () => string[];
}

const snapshotsOf = ({ settledStates }: Pick<Run<unknown>, 'settledStates'>): Snapshot[] =>
  settledStates.map(({ snapshot }) => snapshot);

/** A run never yields to the event loop, so any real timer or I/O that began during it was started by it. */
export async function play<Outside>(
  setup: Setup<Outside>,
  trial: Trial,
  options: RunOptions = {},
): Promise<Run<Outside>> {
  await new Promise((resolve) => setImmediate(resolve));
  const before = getActiveResourcesInfo();
  const run = new Run(setup, trial, options);
  await run.play();
  run.realResources = getActiveResourcesInfo().filter(
    (type) => !before.includes(type) || !before.splice(before.indexOf(type), 1),
  );
  return run;
}

function resultOf<Outside>(run: Run<Outside>, trial: Trial, found: Failure | undefined): TrialResult {
  let failure = found;
  if (failure && run.realResources.length > 0) {
    const message =
      failure.check === 'simulated'
        ? `${failure.message} It started a real ${run.realResources[0]}.`
        : `The run started a real ${run.realResources[0]}, which a simulation never waits for. Use the "clock" token for time, ` +
          `and put I/O behind a token that "outside" provides. That may be why it failed:\n\n${failure.message}`;
    failure = { ...failure, check: 'simulated', message };
  }
  return { trial, failure, fired: [...run.injector.fired], timeline: () => run.timeline.lines(failure?.at) };
}

/** Runs trials, and compares each with the undisturbed run. */
export class TrialRunner<Outside> {
  readonly undisturbed: TrialResult;
  readonly counts: InjectionCounts;
  /** The states at which the undisturbed run settled. */
  readonly expected: readonly Snapshot[];
  readonly #setup: Setup<Outside>;
  readonly #randomData: RandomData;
  readonly #points: readonly RecreationPoint[];
  readonly #afterRecreation = new Map<number, Snapshot[] | undefined>();

  private constructor(setup: Setup<Outside>, run: Run<Outside>, randomData: RandomData) {
    this.#setup = setup;
    this.#randomData = randomData;
    this.expected = snapshotsOf(run);
    this.#points = run.recreation.points;
    this.undisturbed = resultOf(run, UNDISTURBED, run.failure);
    this.counts = { ...run.injector.counts, recreatable: this.#points.length };
  }

  static async of<Outside>(setup: Setup<Outside>): Promise<TrialRunner<Outside>> {
    const first = await play(setup, UNDISTURBED);
    const second = first.failure ? first : await play(setup, { ...UNDISTURBED, otherChance: true });
    const randomData = new RandomData(first.settledObjects, second.settledObjects, first.checks.changes);
    return new TrialRunner(
      setup,
      randomData.isEmpty ? first : await play(setup, UNDISTURBED, { randomData }),
      randomData,
    );
  }

  /** The state in which another scenario ends, undisturbed. */
  async endOf(setup: Setup<Outside>): Promise<Snapshot | undefined> {
    const run = await play(setup, UNDISTURBED, { randomData: this.#randomData });
    return run.failure ? undefined : snapshotsOf(run).at(-1);
  }

  async try(asked: Trial): Promise<TrialResult> {
    const recreation = asked.faults.find(({ kind }) => kind === 'recreate');
    const alternative = recreation && (await this.#settledRecreation(recreation));
    const trial = alternative ? asked : { ...asked, faults: asked.faults.filter((fault) => fault !== recreation) };
    const run = await play(this.#setup, trial, { points: this.#points, randomData: this.#randomData });
    return resultOf(run, trial, run.failure ?? this.#compare(run, alternative));
  }

  /**
   * A new object may rightly leave traces of the old one, such as a retained volume. So a run may also end as one does
   * in which the same object is re-created with the controllers settled before and after. Returns `undefined` if it
   * cannot be deleted.
   */
  async #settledRecreation(fault: Fault): Promise<Snapshot[] | undefined> {
    if (!this.#afterRecreation.has(fault.at)) {
      const run = await play(
        this.#setup,
        { ...UNDISTURBED, faults: [fault] },
        { points: this.#points, randomData: this.#randomData, settleAround: true },
      );
      this.#afterRecreation.set(fault.at, run.recreation.awaited ? undefined : snapshotsOf(run));
    }
    return this.#afterRecreation.get(fault.at);
  }

  /** A scenario that settles as often as it needs to can be compared only at its end. */
  #compare({ settledStates }: Run<Outside>, alternative: readonly Snapshot[] | undefined): Failure | undefined {
    const aligned = settledStates.length === this.expected.length;
    for (let index = aligned ? -settledStates.length : -1; index < 0; index++) {
      const [rest, expected] = [settledStates.at(index), this.expected.at(index)];
      if (!rest || !expected || sameSnapshot(rest.snapshot, expected)) continue;
      const other = alternative?.at(index);
      const found = (!other || difference(other, rest.snapshot)) && difference(expected, rest.snapshot);
      if (found) return { ...found, at: rest.at };
    }
    return undefined;
  }
}
