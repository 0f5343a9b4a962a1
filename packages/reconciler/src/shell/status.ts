import { jsonEqual, thaw, timestamp, type Clock, type Frozen, type StatusShape } from '@keelson/kube';
import { ConditionMarks, type Condition, type ConditionSet, type Ending } from './conditions.js';
import { notedGeneration, withGenerationNote } from './generation-note.js';
import type { GenerationOwner } from './generation-owner.js';
import type { ObjectWriter, Status, WithStatus } from './writer.js';

/** The status as the author's code left it, the conditions that it marked, and how it ended. */
export interface RunStatus {
  readonly left: Status | undefined;
  readonly marks: ConditionMarks | undefined;
  readonly ending: Ending;
  /** Fail with a conflict if the object has changed, instead of merging with the change. */
  readonly exclusive?: boolean;
}

/** The generation that a run saw, and whether to record it in `status.observedGeneration` or in a condition's message. */
interface GenerationRecord {
  readonly generation: number | undefined;
  readonly inStatus: boolean;
  readonly inMessage: boolean;
}

/** Completes the status that a run left, and writes it if the API server would store anything new. */
export class StatusKeeper {
  readonly #shape: StatusShape;
  readonly #set: ConditionSet | undefined;
  readonly #owner: GenerationOwner;
  readonly #clock: Clock;
  /** For keys whose status the server prunes or defaults: what we last sent, and what it made of that. */
  readonly #altered = new Map<string, { readonly sent: Status; readonly stored: unknown }>();

  constructor(shape: StatusShape, set: ConditionSet | undefined, owner: GenerationOwner, clock: Clock) {
    this.#shape = shape;
    this.#set = set;
    this.#owner = owner;
    this.#clock = clock;
  }

  /** The conditions for a run to mark, if the controller keeps any. */
  marksFor({ metadata, status = {} }: Frozen<WithStatus>, finalizing: boolean): ConditionMarks | undefined {
    const outdated = this.#isOutdated(status, metadata.generation);
    return this.#set && new ConditionMarks(this.#set, status.conditions ?? [], { outdated, finalizing });
  }

  /** Returns false if the object is gone. */
  async save(key: string, writer: ObjectWriter, run: RunStatus): Promise<boolean> {
    const { metadata, status: stored = {} } = writer.latest;
    const inStatus = !!this.#shape.observedGeneration && (await this.#owner.isOurs(writer, run.left));
    const inMessage = this.#needsNote(stored) && notedGeneration(this.#topOf(stored)) !== undefined;
    const exists = await this.#write(key, writer, run, { generation: metadata.generation, inStatus, inMessage });

    // Only the server's answer shows which fields it prunes.
    const { metadata: after, status: answer = {} } = writer.latest;
    if (!exists || inMessage || !metadata.generation || !this.#needsNote(answer)) return exists;
    const { generation } = this.#shape.subresource ? metadata : after;
    return await this.#write(
      key,
      writer,
      { ...run, left: thaw<Status>(answer) },
      { generation, inStatus, inMessage: true },
    );
  }

  forget(key: string): void {
    this.#altered.delete(key);
  }

  /** Returns false if the object is gone. */
  async #write(key: string, writer: ObjectWriter, run: RunStatus, record: GenerationRecord): Promise<boolean> {
    const { status: stored = {} } = writer.latest;
    const { generation } = record;
    let status = this.#complete(run, stored, record, generation);
    const altered = this.#altered.get(key);
    if (jsonEqual(status, stored) || (jsonEqual(status, altered?.sent) && jsonEqual(stored, altered?.stored))) {
      return true;
    }

    // Without a subresource, this very write moves the generation.
    if (!this.#shape.subresource && generation) status = this.#complete(run, stored, record, generation + 1);
    const conditionsOn = (newer: Frozen<Status> = {}): Condition[] | undefined => {
      const described = this.#generationOf(newer) ?? 0;
      const superseded = described > (generation ?? Infinity) && described !== this.#generationOf(stored);
      return superseded ? undefined : this.#complete(run, newer, record, generation).conditions;
    };
    if (!(await writer.setStatus(status, { conditionsOn: run.marks && conditionsOn, exclusive: run.exclusive })))
      return false;
    const result = writer.latest.status ?? {};
    if (jsonEqual(status, result)) this.#altered.delete(key);
    else this.#altered.set(key, { sent: status, stored: result });
    return true;
  }

  #complete(run: RunStatus, stored: Frozen<Status>, record: GenerationRecord, generation: number | undefined): Status {
    const conditions = run.marks
      ?.rebase(stored.conditions ?? [], this.#isOutdated(stored, record.generation))
      .finish(run.ending, generation, timestamp(this.#clock))
      .map((one) =>
        record.inMessage && generation && one.type === this.#set?.top ? withGenerationNote(one, generation) : one,
      );
    return {
      ...run.left,
      ...(record.inStatus && { observedGeneration: generation }),
      ...(conditions && { conditions }),
    };
  }

  #topOf({ conditions }: Frozen<Status>): Frozen<Condition> | undefined {
    return this.#set && conditions?.find(({ type }) => type === this.#set?.top);
  }

  #observedGenerationOf(stored: Frozen<Status>): number | undefined {
    return this.#shape.observedGeneration ? stored.observedGeneration : undefined;
  }

  /**
   * The generation that our stored conditions describe. The first run to save status for a generation resets the
   * dependents that it did not mark, so the top condition's generation holds for them all.
   */
  #generationOf(stored: Frozen<Status>): number | undefined {
    const top = this.#topOf(stored);
    return top?.observedGeneration ?? notedGeneration(top) ?? this.#observedGenerationOf(stored);
  }

  #isOutdated(stored: Frozen<Status>, generation: number | undefined): boolean {
    return (this.#generationOf(stored) ?? generation) !== generation;
  }

  /** Whether marks must be carried from run to run, and no field of ours says which generation they describe. */
  #needsNote(stored: Frozen<Status>): boolean {
    const top = this.#topOf(stored);
    if (!top || !this.#set?.dependents.length || top.observedGeneration !== undefined) return false;
    // Without a subresource, two controllers that each record the generation would keep raising it, and never settle.
    if (this.#owner.isShared(stored)) return this.#shape.subresource;
    return this.#observedGenerationOf(stored) === undefined;
  }
}
