import { createHash } from 'node:crypto';
import type { Random } from '@keelson/kube';

/** The same numbers for the same words, on every machine (sfc32). */
export function seededRandom(...words: readonly (string | number)[]): Random {
  const digest = createHash('sha256').update(words.join(' ')).digest();
  let [a, b, c, d] = [digest.readInt32BE(0), digest.readInt32BE(4), digest.readInt32BE(8), digest.readInt32BE(12)];
  return () => {
    const sum = (a + b + d++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return (sum >>> 0) / 2 ** 32;
  };
}

/** A whole number from 0 up to but not including `count`. */
export const below = (random: Random, count: number): number => Math.floor(random() * count);

export const oneOf = <T>(random: Random, choices: readonly T[]): T => choices[below(random, choices.length)] as T;
