import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { repository } from '../../scripts/workspace.js';
import { drawChart } from './chart.js';
import type { Results } from './results.js';
import { formatSuite } from './table.js';

const [BEGIN, END] = ['<!-- figures: written by `npm run bench -- --docs` -->', '<!-- end of figures -->'];

export function withFigures(page: string, { setup, suites }: Results): string {
  const [begin, end] = [page.indexOf(BEGIN), page.indexOf(END)];
  if (begin < 0 || end < begin) throw new KeelsonError(`The page has no place for figures. Add ${BEGIN} and ${END}.`);
  return [page.slice(0, begin) + BEGIN + '\n', setup + '\n', ...suites.map(formatSuite), page.slice(end)].join('\n');
}

/** The simulator's speed belongs with the test kit. All else is the cost of a running controller. */
const pageOf = (suite: string): string => (suite === 'simulation' ? 'docs/testing.md' : 'docs/performance.md');

export function updateDocs(results: Results): void {
  for (const page of new Set(results.suites.map(({ name }) => pageOf(name)))) {
    const suites = results.suites.filter(({ name }) => pageOf(name) === page);
    const file = join(repository, page);
    writeFileSync(file, withFigures(readFileSync(file, 'utf8'), { ...results, suites }));
  }
  writeFileSync(join(repository, 'docs/performance.svg'), drawChart(results));
}
