import { createHash } from 'node:crypto';

/** Choices that depend only on a seed. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** A whole number from 0 to `limit` - 1. */
  below(limit: number): number {
    return (
      createHash('sha256')
        .update(`${this.#seed}/${this.#throws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  pick<T>(choices: readonly T[]): T {
    const choice = choices[this.below(choices.length)];
    if (choice === undefined) throw new Error('There is nothing to pick from.');
    return choice;
  }
}
