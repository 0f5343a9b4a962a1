import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatDuration, parseDuration } from './duration.js';

it.each([
  ['0', 0, '0s'],
  ['90s', 90_000, '1m30s'],
  ['1.5h', 5_400_000, '1h30m0s'],
  ['-1m.5s', -60_500, '-1m0.5s'],
  ['250ms', 250, '250ms'],
  ['1500ns', 0.0015, '1.5µs'],
  ['100s', 100_000, '1m40s'],
])('reads %s, and prints it as Go does', (text, ms, printed) => {
  expect([parseDuration(text), formatDuration(ms)]).toEqual([ms, printed]);
});

it.each(['', '5', '1d', '1h 30m', 's', '1e3s', '--1s'])('refuses %j', (text) => {
  expect(() => parseDuration(text)).toThrow('is not a duration');
});

it('reads what it prints', () => {
  const roundTrip = fc.property(fc.integer(), (ms) => parseDuration(formatDuration(ms)) === ms);
  expect(fc.check(roundTrip, { seed: 1 }).counterexample).toBeNull();
});
