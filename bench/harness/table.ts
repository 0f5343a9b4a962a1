import { formatFigure, judge, median, type Row, type SuiteResult } from './results.js';

function spread(values: readonly number[]): string {
  if (values.length === 0) return '';
  return `${formatFigure(median(values))} (${formatFigure(Math.min(...values))}–${formatFigure(Math.max(...values))})`;
}

function cells(row: Row): string[] {
  const [[, subject] = ['', []], ...peers] = Object.entries(row.values);
  const ratios = peers
    .filter(([, values]) => values.length > 0 && subject.length > 0)
    .map(([peer, values]) => `${(median(subject) / median(values)).toFixed(2)} × ${peer}`);
  const verdict = judge(row);
  return [
    `${row.title}, ${row.unit}`,
    ...Object.values(row.values).map(spread),
    ratios.join(', '),
    verdict ? `${verdict.wanted}: ${verdict.held ? 'held' : '**missed**'}` : '',
  ];
}

/** Markdown that also reads well in a terminal. */
export function formatSuite({ title, runs, rows }: SuiteResult): string {
  const head = [`Median (range) of ${runs} runs`, ...Object.keys(rows[0]?.values ?? {}), 'Ratio', 'Target'];
  const body = rows.map(cells);
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((line) => line[column]?.length ?? 0)));
  const lines = [head, widths.map((width) => '-'.repeat(width)), ...body].map(
    (line) => `| ${line.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`,
  );
  return `### ${title}\n\n${lines.join('\n')}\n`;
}
