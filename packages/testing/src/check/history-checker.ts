import type { RunRead } from '@keelson/injection';
import { ApiError, findCause, KeelsonError, messageOf, type KubeObject } from '@keelson/kube';
import { PermanentError } from '@keelson/reconciler';
import { identify } from '../diff.js';
import type { Stored } from '../memory/index.js';
import { namespaceNamed } from '../memory/seed.js';
import { differenceIn, type Failure } from '../simulation/checks.js';
import { drawTrial, UNDISTURBED, type InjectionCounts } from '../simulation/faults.js';
import type { Snapshot } from '../simulation/normalize.js';
import type { Scenario, SimulateOptions } from '../simulation/options.js';
import { topConditionOf } from '../simulation/ready-marks.js';
import { setUp, type Setup } from '../simulation/setup.js';
import { play, TrialRunner, type TrialResult } from '../simulation/trial-runner.js';
import { HistoryBuilder, type Draw } from './history.js';
import { firstSamples, twinsOf, withReferenced, type Sample } from './samples.js';
import { namesDeletedObject, scenarioOf, type Step } from './steps.js';

export interface Finding<Outside> {
  readonly steps: readonly Step[];
  readonly runner: TrialRunner<Outside>;
  readonly outcome: TrialResult;
  readonly failure: Failure;
}

/** With a drawn spec, a `PermanentError` of the program's own is its way of refusing that spec. */
const isDeliberate = (error: unknown): boolean => !!findCause(error, PermanentError) && !findCause(error, ApiError);

/** In another order of events than the undisturbed run's, a webhook may refuse a step, or a finalizer hold what is in use. */
const isRightInAnotherOrder = ({ check, cause }: Failure, steps: readonly Step[]): boolean =>
  cause instanceof ApiError || (check === 'no-stuck-finalizer' && namesDeletedObject(steps));

/** While a sample is not Ready, what was made for an earlier spec may rightly stay. Then only readiness is compared. */
function onlyWhatIsDecided(samples: readonly Sample[]): (snapshot: Snapshot) => Snapshot {
  const ids = new Set(samples.map(({ object }) => identify(object)));
  const isReady = (object: KubeObject): boolean => (topConditionOf(object)?.status ?? 'True') === 'True';
  return (snapshot) => {
    const own = snapshot.objects.filter((object) => ids.has(identify(object)));
    if (own.every(isReady)) return snapshot;
    const objects = own.map((object) => {
      const {
        apiVersion,
        kind,
        metadata: { namespace, name },
      } = object;
      return { apiVersion, kind, metadata: { namespace, name }, ready: isReady(object) };
    });
    return { objects, outside: null };
  };
}

/** Plays the histories of one program. */
export class HistoryChecker<Outside> {
  /** The samples, what they refer to, and twins of that. */
  readonly samples: readonly Sample[];
  readonly #setup: Setup<Outside>;

  private constructor(setup: Setup<Outside>, samples: readonly Sample[]) {
    const expectedErrors = [...(setup.options.expectedErrors ?? []), isDeliberate];
    this.samples = samples;
    this.#setup = {
      ...setup,
      options: { ...setup.options, expectedErrors, recreate: [], reduce: onlyWhatIsDecided(samples) },
    };
  }

  /** Creates the samples once, to learn whether the server takes them, and what they refer to. */
  static async of<Outside>(
    options: Omit<SimulateOptions<Outside>, 'scenario'>,
    given: readonly Stored[],
  ): Promise<HistoryChecker<Outside>> {
    const bare = setUp({ ...options, scenario: scenarioOf([]) });
    let samples = firstSamples(bare, given);
    const setup = withNamespacesOf(bare, samples);
    const reads: RunRead[] = [];
    let refusal: unknown;
    const scenario = async (user: Scenario<Outside>): Promise<void> => {
      const homesFirst = samples.toSorted(
        (a, b) => Number(b.kind.kind === 'Namespace') - Number(a.kind.kind === 'Namespace'),
      );
      for (const { kind, object } of homesFirst)
        await user
          .client(kind)
          .create(object)
          .catch((error: unknown) => (refusal ??= error));
      await user.settle();
      samples = withReferenced(samples, reads, ({ kind, object }) => !!user.get(kind, object.metadata));
    };
    await play(
      {
        ...setup,
        options: { ...setup.options, scenario, expectedErrors: [''], onRead: (read) => void reads.push(read) },
      },
      UNDISTURBED,
    );
    if (refusal)
      throw new KeelsonError(`A sample is refused. Correct it, or give samples of your own. ${messageOf(refusal)}`, {
        cause: refusal,
      });
    return new HistoryChecker(setup, [...samples, ...twinsOf(samples)]);
  }

  /** The steps of a history, and those that create its end afresh. */
  async stepsOf(draw: Draw): Promise<{ steps: readonly Step[]; fresh: readonly Step[] }> {
    let builder: HistoryBuilder<Outside> | undefined;
    await play(
      this.#with({
        expectedErrors: [''],
        scenario: (user) => (builder = new HistoryBuilder(this.samples, user)).build(draw),
      }),
      UNDISTURBED,
    );
    return { steps: builder?.steps ?? [], fresh: builder?.fresh ?? [] };
  }

  /** Plays a history undisturbed, and then with the seeds that `seedsFor` gives for what that run counted. */
  async findingIn(
    { steps, fresh }: { steps: readonly Step[]; fresh: readonly Step[] },
    seedsFor: (counts: InjectionCounts) => Iterable<number>,
  ): Promise<Finding<Outside> | undefined> {
    const runner = await TrialRunner.of(this.#with({ scenario: scenarioOf(steps) }));
    const failure = runner.undisturbed.failure ?? (await this.#compareWithFresh(runner, steps, fresh));
    if (failure) return { steps, runner, outcome: runner.undisturbed, failure };
    for (const seed of seedsFor(runner.counts)) {
      const outcome = await runner.try(drawTrial(seed, this.#setup.faults, runner.counts));
      if (outcome.failure && !isRightInAnotherOrder(outcome.failure, steps))
        return { steps, runner, outcome, failure: outcome.failure };
    }
    return undefined;
  }

  async #compareWithFresh(
    runner: TrialRunner<Outside>,
    steps: readonly Step[],
    fresh: readonly Step[],
  ): Promise<Failure | undefined> {
    const hasPast = steps.some(({ verb }) => verb === 'patch' || verb === 'delete');
    const [expected, actual] = [
      hasPast && (await runner.endOf(this.#with({ scenario: scenarioOf(fresh) }))),
      runner.expected.at(-1),
    ];
    const details = expected && actual && differenceIn(expected, actual);
    if (!details) return undefined;
    const message = `It ends otherwise than a fresh creation of the same objects does. If that is right, leave the difference out with "normalize".\n\n${details}`;
    return { check: 'same-as-fresh', message, at: Infinity };
  }

  #with(options: Partial<SimulateOptions<Outside>>): Setup<Outside> {
    return { ...this.#setup, options: { ...this.#setup.options, ...options } };
  }
}

/** The namespaces of the samples exist from the start, unless they are samples too. */
function withNamespacesOf<Outside>(setup: Setup<Outside>, samples: readonly Sample[]): Setup<Outside> {
  const names = new Set(samples.flatMap(({ object }) => object.metadata.namespace ?? []));
  for (const { kind, object } of samples) if (kind.kind === 'Namespace') names.delete(object.metadata.name);
  const objects = [...[...names].map(namespaceNamed), ...(setup.options.objects ?? [])];
  return { ...setup, options: { ...setup.options, objects } };
}
