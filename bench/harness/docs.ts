import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { repository } from '../../scripts/workspace.js';
import type { SuiteResult } from './results.js';
import { formatSuite } from './table.js';

const [MANUAL, BENCHMARKS] = [join(repository, 'docs/performance.md'), join(repository, 'bench/README.md')];
const END = '<!-- end of figures -->';

const markerOf = (suite: string): string => `<!-- figures: written by \`npm run bench -- ${suite} --docs\` -->`;
const pageOf = (suite: string): string =>
  readFileSync(MANUAL, 'utf8').includes(markerOf(suite)) ? MANUAL : BENCHMARKS;

/** The text of the page before and after the figures of one suite, markers included. */
function splitAtFigures(page: string, suite: string): [before: string, after: string] {
  const marker = markerOf(suite);
  const begin = page.indexOf(marker);
  const end = page.indexOf(END, begin);
  // Without this check, a missing end would take the next suite's figures with it.
  if (begin < 0 || end < 0 || page.slice(begin + marker.length, end).includes('<!--')) {
    throw new KeelsonError(`The page has no place for the figures of ${suite}. Add ${marker} and ${END}.`);
  }
  return [page.slice(0, begin + marker.length), page.slice(end)];
}

/** Each table names its own setup, since suites can be measured on different days. */
export function withFigures(page: string, suite: SuiteResult, setup: string): string {
  const [before, after] = splitAtFigures(page, suite.name);
  return [before, formatSuite(suite).trimEnd(), setup, after].join('\n\n');
}

/** Throws unless the page has a place for each suite, so that no measurement is made in vain. */
export function checkDocs(suites: readonly string[]): void {
  for (const suite of suites) splitAtFigures(readFileSync(pageOf(suite), 'utf8'), suite);
}

/** Rewrites the table of one suite, and leaves the rest of the page alone. */
export function updateDocs(suite: SuiteResult, setup: string): void {
  const page = pageOf(suite.name);
  writeFileSync(page, withFigures(readFileSync(page, 'utf8'), suite, setup));
}
