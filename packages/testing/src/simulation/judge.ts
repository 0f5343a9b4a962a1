import { getActiveResourcesInfo } from 'node:process';
import { setImmediate } from 'node:timers';
import { difference, sameSnapshot, type Failure } from './checks.js';
import { UNDISTURBED, type Counts, type Fault, type Trial } from './faults.js';
import type { Snapshot } from './normalize.js';
import type { Opening } from './recreation.js';
import { Run, type RunOptions } from './run.js';
import type { Setup } from './setup.js';

export interface Verdict {
  readonly trial: Trial;
  readonly fired: readonly Fault[];
  readonly failure: Failure | undefined;
  readonly timeline: () => string[];
}

const snapshotsOf = ({ rests }: Pick<Run<unknown>, 'rests'>): Snapshot[] => rests.map(({ snapshot }) => snapshot);

/** A run never yields to the event loop, so whatever real thing began meanwhile is its own. */
async function play<Outside>(setup: Setup<Outside>, trial: Trial, options: RunOptions = {}): Promise<Run<Outside>> {
  await new Promise((resolve) => setImmediate(resolve));
  const before = getActiveResourcesInfo();
  const run = new Run(setup, trial);
  await run.play(options);
  run.escapes = getActiveResourcesInfo().filter(
    (type) => !before.includes(type) || !before.splice(before.indexOf(type), 1),
  );
  return run;
}

function verdictOn<Outside>(run: Run<Outside>, trial: Trial, found: Failure | undefined): Verdict {
  let failure = found;
  if (failure && run.escapes.length > 0) {
    const message =
      failure.check === 'simulated'
        ? `${failure.message} It started a real ${run.escapes[0]}.`
        : `The run started a real ${run.escapes[0]}, which a simulation never waits for. Use the "clock" token for time, ` +
          `and put I/O behind a token that "outside" provides. That may be why it failed:\n\n${failure.message}`;
    failure = { ...failure, check: 'simulated', message };
  }
  return { trial, failure, fired: [...run.disturber.fired], timeline: () => run.timeline.lines(failure?.at) };
}

/** Plays trials, and holds each against the undisturbed run. */
export class Judge<Outside> {
  readonly undisturbed: Verdict;
  readonly counts: Counts;
  readonly #setup: Setup<Outside>;
  readonly #expected: readonly Snapshot[];
  readonly #openings: readonly Opening[];
  readonly #afterRecreation = new Map<number, Snapshot[] | undefined>();

  private constructor(setup: Setup<Outside>, run: Run<Outside>) {
    this.#setup = setup;
    this.#expected = snapshotsOf(run);
    this.#openings = run.recreation.openings;
    this.undisturbed = verdictOn(run, UNDISTURBED, run.failure);
    this.counts = { ...run.disturber.counts, recreatable: this.#openings.length };
  }

  static async of<Outside>(setup: Setup<Outside>): Promise<Judge<Outside>> {
    return new Judge(setup, await play(setup, UNDISTURBED));
  }

  async try(asked: Trial): Promise<Verdict> {
    const recreation = asked.faults.find(({ kind }) => kind === 'recreate');
    const alternative = recreation && (await this.#calmRecreation(recreation));
    const trial = alternative ? asked : { ...asked, faults: asked.faults.filter((fault) => fault !== recreation) };
    const run = await play(this.#setup, trial, { openings: this.#openings });
    return verdictOn(run, trial, run.failure ?? this.#compare(run, alternative));
  }

  /**
   * A new object may rightly leave traces of the old one, such as a retained volume. So a run may also end as one does
   * in which the same object is re-created at leisure. Returns nothing if it cannot be: it is protected, say.
   */
  async #calmRecreation(fault: Fault): Promise<Snapshot[] | undefined> {
    if (!this.#afterRecreation.has(fault.at)) {
      const run = await play(
        this.#setup,
        { ...UNDISTURBED, faults: [fault] },
        { openings: this.#openings, calmly: true },
      );
      this.#afterRecreation.set(fault.at, run.recreation.awaited ? undefined : snapshotsOf(run));
    }
    return this.#afterRecreation.get(fault.at);
  }

  /** A scenario that settles as often as it needs to can be compared only at its end. */
  #compare({ rests }: Run<Outside>, alternative: readonly Snapshot[] | undefined): Failure | undefined {
    const aligned = rests.length === this.#expected.length;
    for (let index = aligned ? -rests.length : -1; index < 0; index++) {
      const [rest, expected] = [rests.at(index), this.#expected.at(index)];
      if (!rest || !expected || sameSnapshot(rest.snapshot, expected)) continue;
      const other = alternative?.at(index);
      const found = (!other || difference(other, rest.snapshot)) && difference(expected, rest.snapshot);
      if (found) return { ...found, at: rest.at };
    }
    return undefined;
  }
}
