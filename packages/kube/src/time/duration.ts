import { KeelsonError } from '../api/errors.js';

const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
// One character beyond Latin-1 in a bundle doubles the memory that its source takes, and esbuild escapes none in a pattern.
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|[u\u00b5\u03bc]s|ms|s|m|h)/g;
const SYNTAX = new RegExp(`^[+-]?(?:0|(?:${PART.source})+)$`);

/** Go counts nanoseconds, so anything smaller is an error of rounding. */
const toNanoseconds = (ms: number): number => Number(ms.toFixed(6));

/** Reads a duration as Go and Kubernetes write it, such as `1h30m` or `250ms`, and returns its milliseconds. */
export function parseDuration(text: string): number {
  if (!SYNTAX.test(text)) {
    const fix = 'Write one such as 90s or 1h30m. The largest unit is h.';
    throw new KeelsonError(`"${text.slice(0, 64)}" is not a duration. ${fix}`);
  }
  const parts = Array.from(text.matchAll(PART), ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0));
  const ms = toNanoseconds(parts.reduce((sum, part) => sum + part, 0));
  return text.startsWith('-') ? 0 - ms : ms;
}

/** Writes milliseconds as Go does, which is how Kubernetes stores a duration: 90,000 is `1m30s`. */
export function formatDuration(ms: number): string {
  if (!Number.isFinite(ms)) throw new KeelsonError(`${ms} is not a duration. Give a number of milliseconds.`);
  const whole = toNanoseconds(Math.abs(ms));
  if (whole === 0) return '0s';
  if (ms < 0) return `-${formatDuration(whole)}`;
  if (whole < 1e-3) return `${Math.round(whole * 1e6)}ns`;
  if (whole < 1) return `${toNanoseconds(whole * 1000)}µs`;
  if (whole < 1000) return `${whole}ms`;
  const [hours, minutes] = [Math.floor(whole / 3_600_000), Math.floor(whole / 60_000) % 60];
  const seconds = ((whole % 60_000) / 1000).toFixed(9).replace(/\.?0+$/, '');
  return `${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${seconds}s`;
}
