// What the page and `keelson explain` say alike. It runs in a browser too, so it imports only types.
import type { Cause, ConditionView, Explanation, KeyOwner, Loop, Unselected } from './model.js';

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
] as const;

export function duration(ms: number): string {
  const unit = UNITS.find(([, size]) => ms >= 2 * size);
  if (unit) return `${Math.floor(ms / unit[1])} ${unit[0]}`;
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
}

/** The condition that sums up the others. */
export function topCondition(conditions: readonly ConditionView[]): ConditionView | undefined {
  return conditions.find(({ type }) => type === 'Succeeded') ?? conditions.find(({ type }) => type === 'Ready');
}

/** Who keeps a loop going, as the start of a sentence. */
export function loopText(controller: string, { type, manager = 'another writer' }: Loop): string {
  return type === 'self' ? `${controller} keeps waking itself` : `${controller} and ${manager} keep undoing each other`;
}

export const OUTDATED = 'Its status is about an earlier generation.';

export function deletionText(finalizers: readonly string[]): string {
  if (finalizers.length === 0) return 'Being deleted.';
  return `Being deleted, and held by the finalizer${finalizers.length > 1 ? 's' : ''} ${finalizers.join(', ')}.`;
}

/** What an object did, as the end of a sentence about it. `paths` are the fields to list after that. */
export function changeText({ change, paths, selector }: Extract<Cause, { change: string }>): {
  verb: string;
  paths: readonly string[];
} {
  if (change === 'changed' && paths.length === 0) return { verb: 'changed in a part that is not cached', paths };
  if (paths.join() === 'metadata.managedFields') return { verb: 'changed only in who manages its fields', paths: [] };
  const verbs = {
    added: 'appeared',
    changed: 'changed',
    deleted: 'was deleted',
    selected: `matched ${selector} again`,
    unselected: `stopped matching ${selector}`,
    gone: `was deleted, or stopped matching ${selector}`,
  };
  return { verb: verbs[change], paths };
}

/** Why a cache lacks an object, as the end of a sentence about it. */
export const unselectedText = ({ selector, certain }: Unselected): string =>
  `${certain ? 'exists, but does not' : 'is missing, or does not'} match ${selector}`;

/** Whether a dependency is on a setting, or on a kind that cannot be read. No object answers those. */
export const asksForNoObject = (query: string): boolean => query === 'its value' || query === 'whether it can be read';

/** Stands for what only the owner of a key knows. */
export const unknownText = ({ replica }: KeyOwner): string =>
  replica ? 'Known only to the owner' : 'Unknown without an owner';

/** Whether an object that the program reconciled is no longer there, even outside its caches' selectors. */
export const wasDeleted = ({ object, keys }: Explanation): boolean =>
  !!object && !object.found && !object.unselected && keys.length > 0;
