import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, it } from 'vitest';

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

const mistakes = readFileSync(path('fixtures/mistakes.ts'), 'utf8')
  .split('\n')
  .flatMap((text, at) => {
    const words = /^\s*\/\/ wrong: (.*)/.exec(text)?.[1];
    return words ? [{ place: `mistakes.ts(${at + 2},`, words }] : [];
  });

let messages;
beforeAll(() => {
  const options = { cwd: path('fixtures'), encoding: 'utf8' };
  const { stdout, error } = spawnSync(path('../../node_modules/.bin/tsc'), ['--pretty', 'false'], options);
  if (error) throw error;
  messages = stdout.trim().split(/\n(?=\S)/);
});

it.each(mistakes)('the compiler says briefly, at $place $words', ({ place, words }) => {
  const said = messages.filter((message) => message.startsWith(place));
  expect(said).toEqual([expect.stringContaining(words)]);
  expect(said[0]).not.toMatch(/overload/i);
  expect(said[0].length).toBeLessThan(900);
});

it('the compiler objects to nothing else', () => {
  expect(mistakes).not.toEqual([]);
  expect(messages.filter((message) => !mistakes.some(({ place }) => message.startsWith(place)))).toEqual([]);
});
