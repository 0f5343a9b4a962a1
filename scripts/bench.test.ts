import { describe, expect, it } from 'vitest';
import { drawChart } from '../bench/harness/chart.js';
import { withFigures } from '../bench/harness/docs.js';
import { judge, median } from '../bench/harness/results.js';

const row = (target, values) => ({ title: 'CPU <all>', unit: 's', target, values });

describe('a target', () => {
  it.each([
    [{ peer: 'Go', atMost: 1.5 }, true],
    [{ peer: 'Go', atMost: 1.4 }, false],
    [{ peer: 'Go', below: 1.5 }, false],
    [{ peer: 'Go', atLeast: 1.5 }, true],
    [{ peer: 'Go', atLeast: 1.6 }, false],
    [{ atMost: 2 }, false],
    [{ of: 'Go', atMost: 2 }, true],
    [{ peer: 'unmeasured', atLeast: 0 }, false],
  ])('%j on medians of 3 and 2 holds: %s', (target, held) => {
    expect(judge(row(target, { Keelson: [100, 3, 1], Go: [1, 3] })).held).toBe(held);
  });

  it('sorts runs as numbers', () => expect(median([10, 9, 100])).toBe(10));
});

describe('the manual', () => {
  const rows = [row({ peer: 'Go', atMost: 1 }, { Keelson: [4], Go: [2] })];
  const results = { version: 1, setup: 'Two cores.', suites: [{ name: 'cache', title: 'Cache', runs: 1, rows }] };

  it('has only its figures replaced', () => {
    const page = 'Top\n<!-- figures: written by `npm run bench -- --docs` -->\nstale\n<!-- end of figures -->\nEnd\n';
    const written = withFigures(page, results);
    expect(written).toMatch(/^Top\n[^]*2\.00 × Go.*missed[^]*\nEnd\n$/);
    expect(written).not.toContain('stale');
    expect(withFigures(written, results)).toBe(written);
  });

  it('must have a place for them', () => expect(() => withFigures('Top', results)).toThrow('no place for figures'));

  it('has a chart whose titles stay text', () => expect(drawChart(results)).toContain('CPU &#60;all&#62;'));
});
