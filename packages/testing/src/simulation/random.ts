import type { Random } from '@keelson/kube';

/** The same numbers for the same words, on every machine (sfc32). */
export function seededRandom(...words: readonly (string | number)[]): Random {
  let [a, b, c, d] = [1, 2, 3, 4];
  const next = (): number => {
    const sum = (a + b + d++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return (sum >>> 0) / 2 ** 32;
  };
  // The spaces at the end stir the last word into all of the state.
  for (const letter of `${words.join(' ')}${' '.repeat(12)}`) {
    a ^= letter.charCodeAt(0);
    next();
  }
  return next;
}

/** A whole number from 0 up to but not including `count`. */
export const below = (random: Random, count: number): number => Math.floor(random() * count);

export const oneOf = <T>(random: Random, choices: readonly T[]): T => choices[below(random, choices.length)] as T;
