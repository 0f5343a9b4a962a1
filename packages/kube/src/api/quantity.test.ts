import { expect, it } from 'vitest';
import { Quantity } from './quantity.js';

it.each([
  ['0.5', 500n],
  ['1Ki', 1_024_000n],
  ['2k', 2_000_000n],
  ['1e3', 1_000_000n],
  ['1E', 10n ** 21n],
  ['100u', 1n],
  [2, 2000n],
])('reads %j', (text, millis) => expect(Quantity.parse(text).millis).toBe(millis));

it.each(['', '1 Gi', '1K', '1gi', '.', 'Gi', '1e999', NaN, '9'.repeat(100_000)])('refuses case %#', (text) => {
  expect(Quantity.tryParse(text)).toBeUndefined();
  expect(() => Quantity.parse(text)).toThrow(/^".{0,64}" is not a quantity/);
});

it('compares and computes exactly', () => {
  expect(['1G', '1Gi', '1024Mi', '9007199254740993'].map((text) => Quantity.parse(text).compare('1Gi'))).toEqual([
    -1, 0, 0, 1,
  ]);
  expect(Quantity.parse('9007199254740993').compare('9007199254740992')).toBe(1);
  expect(
    JSON.stringify([
      Quantity.parse('2Gi').times(0.75),
      Quantity.parse(0.1).plus('200m'),
      Quantity.parse(0).plus('1Ki'),
    ]),
  ).toBe('["1536Mi","300m","1Ki"]');
  expect(Quantity.parse('1.5Ki').toNumber()).toBe(1536);
});
