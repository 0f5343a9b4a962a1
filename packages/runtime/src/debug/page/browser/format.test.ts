import { expect, it } from 'vitest';
import { duration, relative, shorten } from './format.js';

it('writes a duration in one unit', () => {
  const written = [0.2, 12.4, 999.7, 1540, 119_000, 120_000, 7_200_000, 200_000_000].map(duration);
  expect(written).toEqual(['<1 ms', '12 ms', '1 s', '1.5 s', '119 s', '2 min', '2 h', '2 d']);
});

it('writes a time from now in whole seconds', () => {
  expect([1500, 9500, 13_200].map((at) => relative(at, 10_000))).toEqual(['8 s ago', 'now', 'in 3 s']);
});

it('keeps both ends of a long name, and whole characters', () => {
  expect(['short', 'storefront-7d9f', '😀'.repeat(9)].map((name) => shorten(name, 5))).toEqual([
    'short',
    'st…9f',
    '😀😀…😀😀',
  ]);
});
