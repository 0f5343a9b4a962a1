import { ApiError, stringifyJson, type Kind, type ObjectKey } from '@keelson/kube';
import fc from 'fast-check';
import { isBuiltinGroup } from '../memory/catalog.js';
import { valueAtPath } from '../memory/fields.js';
import type { Stored } from '../memory/index.js';
import { mergePatch } from '../memory/patches.js';
import type { Scenario } from '../simulation/index.js';
import { editsOf, patchOf, schemaOf, type Edit } from './edits.js';
import { keepsRules } from './rules.js';
import { isReferredTo, type Sample } from './samples.js';
import { take, type Step } from './steps.js';

/** A wish of the user's, in numbers. Any list of them makes a valid history, so it can be shrunk freely. */
export interface Command {
  readonly verb: 'edit' | 'toggle' | 'recreate' | 'settle';
  readonly sample: number;
  readonly choice: number;
}

export interface Draw {
  /** The samples that are created first, in their order. */
  readonly first: readonly number[];
  readonly commands: readonly Command[];
  /** Whether what the samples refer to is created again at the end. */
  readonly restores: boolean;
}

export function drawsOf(count: number): fc.Arbitrary<Draw> {
  const all = Array.from({ length: count }, (_, at) => at);
  const verbs: Command['verb'][] = [
    'edit',
    'edit',
    'edit',
    'edit',
    'edit',
    'settle',
    'settle',
    'settle',
    'toggle',
    'recreate',
  ];
  const command = fc.record({ verb: fc.constantFrom(...verbs), sample: fc.nat(999), choice: fc.nat(99_999) });
  return fc.record({
    first: fc.shuffledSubarray(all, { minLength: Math.max(1, count - 1) }),
    // A smaller number is another command, not a simpler one.
    commands: fc.array(fc.noShrink(command), { maxLength: 14, size: 'max' }),
    restores: fc.constantFrom(false, true, true),
  });
}

/**
 * Two plain histories. One creates the samples as they are given, and edits the first. The other creates what is referred to
 * first, and deletes the custom kinds while they still have something to clean up.
 */
export function plainDrawsOf(samples: readonly Sample[]): Draw[] {
  const given = [...samples.keys()];
  const kindsFirst = (order: readonly number[], test: (kind: Kind) => boolean): number[] =>
    [true, false].flatMap((wanted) => order.filter((at) => samples[at] && test(samples[at].kind) === wanted));
  const command = (verb: Command['verb'], sample = 0): Command => ({ verb, sample, choice: 0 });
  const deletions = kindsFirst(given.toReversed(), ({ group }) => !isBuiltinGroup(group)).map((at) =>
    command('toggle', at),
  );
  return [
    { first: given, commands: [command('settle'), command('edit')], restores: false },
    { first: kindsFirst(given, isReferredTo), commands: [command('settle'), ...deletions], restores: false },
  ];
}

const keyOf = ({ metadata: { namespace, name } }: Stored): ObjectKey => ({ namespace, name });

/** Turns commands into steps by trying each in an undisturbed run, and leaves out those that the server refuses. */
export class HistoryBuilder<Outside> {
  readonly steps: Step[] = [];
  /** Each sample as the user last wrote it, in the order of creation. */
  readonly #written = new Map<Sample, Stored>();
  readonly #deleted = new Set<Sample>();
  readonly #samples: readonly Sample[];
  readonly #names: ReadonlySet<string>;
  readonly #user: Scenario<Outside>;
  #isOver = false;

  constructor(samples: readonly Sample[], user: Scenario<Outside>) {
    this.#samples = samples;
    this.#names = new Set(samples.map(({ object }) => object.metadata.name));
    this.#user = user;
  }

  /** The steps that create what the history leaves, with no past. */
  get fresh(): Step[] {
    return [...this.#written].map(([{ kind }, object]) => ({ verb: 'create', kind, object, waits: false }));
  }

  async build({ first, commands, restores }: Draw): Promise<void> {
    const samples = this.#samples;
    // The program's own kinds are chosen twice as often. The samples keep their places, so that `plainDrawsOf` can name them.
    const weighted = [...samples, ...samples.filter(({ kind }) => !isBuiltinGroup(kind.group))];
    for (const sample of first.flatMap((at) => samples[at] ?? [])) await this.#create(sample);
    for (const { verb, sample: at, choice } of commands) {
      const sample = weighted[at % weighted.length];
      if (this.#isOver || !sample) return;
      if (verb === 'settle') await this.#settle();
      else if (!this.#exists(sample)) await this.#create(sample);
      else if (verb === 'edit') await this.#edit(sample, choice);
      else if ((await this.#delete(sample)) && verb === 'recreate') await this.#create(sample);
    }
    for (const sample of restores && !this.#isOver ? samples : []) {
      if (isBuiltinGroup(sample.kind.group) && !this.#exists(sample)) await this.#create(sample);
    }
  }

  #exists({ kind, object }: Sample): boolean {
    return !!this.#user.get(kind, object.metadata);
  }

  /** Whether a value has the name of another sample, or one of its labels. */
  #refers(sample: Sample, value: unknown): boolean {
    const others = this.#samples.filter((one) => one !== sample).map(({ object }) => object.metadata);
    const words = others.flatMap(({ name, labels = {} }) => [name, ...Object.values(labels)]);
    return words.some((word) => stringifyJson([value]).includes(JSON.stringify(word)));
  }

  async #take(step: Step): Promise<boolean> {
    // It is noted first, since a check may end the run during the step.
    this.steps.push(step);
    try {
      await take(this.#user, step);
      return true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.steps.pop();
      return false;
    }
  }

  async #settle(): Promise<void> {
    if (this.steps.at(-1)?.verb !== 'settle') await this.#take({ verb: 'settle' });
  }

  async #create(sample: Sample): Promise<void> {
    const { kind, object } = sample;
    if (await this.#take({ verb: 'create', kind, object, waits: this.#deleted.has(sample) }))
      this.#written.set(sample, object);
  }

  async #edit(sample: Sample, choice: number): Promise<void> {
    const { kind, object } = sample;
    const [written, key] = [this.#written.get(sample), keyOf(object)];
    // Edits of references come last, so that the first edit changes what an object has made.
    const refers = ({ path }: Edit): number => Number(this.#refers(sample, valueAtPath(written, path)));
    const edits = written ? editsOf(kind, written, this.#names).sort((a, b) => refers(a) - refers(b)) : [];
    const edit = edits[choice % edits.length];
    if (!edit) return;
    const patch = patchOf(written, edit) as object;
    const stored = this.#user.get(kind, key);
    if (!keepsRules(schemaOf(kind), mergePatch(stored, patch), stored)) return;
    if (await this.#take({ verb: 'patch', kind, key, patch }))
      this.#written.set(sample, mergePatch(written, patch) as Stored);
  }

  /**
   * A finalizer may rightly hold an object while others use it. If deleting all others lets it go, the history ends before
   * this deletion. If not, it ends with it, and the simulation reports the finalizer. Returns whether the object has gone.
   */
  async #delete(sample: Sample): Promise<boolean> {
    if (!(await this.#take({ verb: 'delete', kind: sample.kind, key: keyOf(sample.object) }))) return false;
    if (this.#exists(sample)) await this.#user.settle();
    if (!this.#exists(sample) || !this.#user.get(sample.kind, sample.object.metadata)?.metadata.deletionTimestamp) {
      this.#deleted.add(sample);
      for (const one of this.#written.keys()) if (one === sample || !this.#exists(one)) this.#written.delete(one);
      return true;
    }
    this.#isOver = true;
    for (const { kind, object } of this.#samples)
      await this.#user
        .client(kind)
        .delete(object.metadata)
        .catch(() => {});
    await this.#user.settle();
    if (!this.#exists(sample)) this.steps.pop();
    return false;
  }
}
