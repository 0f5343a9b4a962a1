import type { Metric } from './suite.js';

export interface Row extends Metric {
  /** Each run's figure, by contender. The subject comes first. */
  readonly values: Readonly<Record<string, readonly number[]>>;
}

export interface SuiteResult {
  readonly name: string;
  readonly title: string;
  readonly runs: number;
  readonly rows: readonly Row[];
}

/** What `--json` writes. */
export interface Results {
  readonly version: 1;
  /** The hardware and the programs' versions. */
  readonly setup: string;
  readonly suites: readonly SuiteResult[];
}

export interface TargetCheck {
  /** A ratio if the target has a peer. */
  readonly figure: number;
  readonly bound: number;
  readonly wanted: string;
  readonly held: boolean;
}

/** Of no values it is NaN, which holds no target. */
export function median(values: readonly number[] = []): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export function judge({ target, values, unit }: Row): TargetCheck | undefined {
  if (!target) return undefined;
  const { of = Object.keys(values)[0] ?? '', peer } = target;
  const figure = median(values[of]) / (peer ? median(values[peer]) : 1);
  const check = (sign: string, bound: number, held: boolean): TargetCheck => {
    return { figure, bound, held, wanted: `${sign} ${bound} ${peer ? `× ${peer}` : unit}` };
  };
  if ('atMost' in target) return check('≤', target.atMost, figure <= target.atMost);
  return check('<', target.below, figure < target.below);
}

/** Three significant digits. */
export const formatFigure = (value: number): string => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
