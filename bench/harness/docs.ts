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

export function updateDocs(results: Results): void {
  const page = join(repository, 'docs/performance.md');
  writeFileSync(page, withFigures(readFileSync(page, 'utf8'), results));
  writeFileSync(join(repository, 'docs/performance.svg'), drawChart(results));
}
