import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkDocs, withFigures } from '../bench/harness/docs.js';
import { judge, median } from '../bench/harness/results.js';

const row = (target, values) => ({ title: 'CPU <all>', unit: 's', target, values });

describe('a target', () => {
  it.each([
    [{ peer: 'Go', atMost: 1.5 }, true],
    [{ peer: 'Go', atMost: 1.4 }, false],
    [{ peer: 'Go', below: 1.5 }, false],
    [{ atMost: 2 }, false],
    [{ of: 'Go', atMost: 2 }, true],
    [{ peer: 'unmeasured', atMost: 100 }, false],
  ])('%j on medians of 3 and 2 holds: %s', (target, held) => {
    expect(judge(row(target, { Keelson: [100, 3, 1], Go: [1, 3] })).held).toBe(held);
  });

  it('sorts runs as numbers', () => expect(median([10, 9, 100])).toBe(10));
});

describe('the manual', () => {
  const rows = [row({ peer: 'Go', atMost: 1 }, { Keelson: [4], Go: [2] })];
  const suite = { name: 'cache', title: 'Cache', runs: 1, rows };
  const begin = (name) => `<!-- figures: written by \`npm run bench -- ${name} --docs\` -->`;
  const place = (name, text) => `${begin(name)}\n${text}\n<!-- end of figures -->\n`;

  it('has only the figures of the suite that ran replaced', () => {
    const [before, after] = [`Top\n${place('first', 'kept')}`, `${place('last', 'kept')}End\n`];
    const written = withFigures(before + place('cache', 'stale') + after, suite, 'Two cores.');
    expect([written.startsWith(before), written.endsWith(after)]).toEqual([true, true]);
    expect(written).toMatch(/2\.00 × Go.*missed[^]*Two cores\./);
    expect(written).not.toContain('stale');
    expect(withFigures(written, suite, 'Two cores.')).toBe(written);
  });

  it.each(['Top', place('other', ''), begin('cache') + place('other', '')])(
    'must have a place for them: %j',
    (page) => {
      expect(() => withFigures(page, suite, '')).toThrow('no place for the figures of cache');
    },
  );

  it('has a place for every suite', () => {
    const files = readdirSync(new URL('../bench', import.meta.url));
    const suites = files.flatMap((file) => /^(.+)\.suite\.ts$/.exec(file)?.[1] ?? []);
    expect(suites).toContain('sites');
    expect(() => checkDocs(suites)).not.toThrow();
  });
});
