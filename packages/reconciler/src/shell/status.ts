import { jsonEqual, timestamp, type Clock, type StatusShape } from '@keelson/kube';
import type { ConditionMarks, Ending } from './conditions.js';
import type { ObjectWriter, Status } from './writer.js';

/** Completes the status that a run left, and writes it if the API server would store anything new. */
export class StatusKeeper {
  readonly #shape: StatusShape;
  readonly #clock: Clock;
  /** For keys whose status the server prunes or defaults: what we last sent, and what it made of that. */
  readonly #altered = new Map<string, { readonly sent: Status; readonly stored: unknown }>();

  constructor(shape: StatusShape, clock: Clock) {
    this.#shape = shape;
    this.#clock = clock;
  }

  async save(
    key: string,
    writer: ObjectWriter,
    left: Status | undefined,
    marks: ConditionMarks | undefined,
    ending: Ending,
  ): Promise<void> {
    const { metadata, status: stored = {} } = writer.latest;
    const complete = (generation: number | undefined): Status => ({
      ...left,
      ...(this.#shape.observedGeneration && { observedGeneration: generation }),
      ...(marks && { conditions: marks.finish(ending, generation, timestamp(this.#clock)) }),
    });
    let status = complete(metadata.generation);
    const altered = this.#altered.get(key);
    if (jsonEqual(status, stored) || (jsonEqual(status, altered?.sent) && jsonEqual(stored, altered?.stored))) return;

    // Without a subresource, this very write moves the generation.
    if (!this.#shape.subresource && metadata.generation) status = complete(metadata.generation + 1);
    if (!(await writer.setStatus(status))) return;
    const result = writer.latest.status ?? {};
    if (jsonEqual(status, result)) this.#altered.delete(key);
    else this.#altered.set(key, { sent: status, stored: result });
  }

  forget(key: string): void {
    this.#altered.delete(key);
  }
}
