import { isRecord, jsonEqual, ownValue } from './values.js';
import type { Frozen, KubeObject } from '../api/object.js';
import { TRIMMED } from '../api/trimmed.js';

const MAX_PATHS = 16;
/** A difference below a path that is this long is reported at that path. */
const MAX_PATH_LENGTH = 200;
const MAX_KEY_LENGTH = 320;
const PLAIN_KEY = /^[A-Za-z_][\w-]*$/;
const IGNORED_METADATA = new Set(['resourceVersion', 'managedFields']);
/** Paths go into only these fields of a Secret. A transform made any others, and their keys may be secret. */
const OPEN_IN_SECRETS = new Set(['metadata', 'data']);

type Fields = Record<string, unknown>;

/** The path of a field of what is at `path`. */
export function fieldPath(path: string, key: string): string {
  if (!PLAIN_KEY.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path ? `${path}.${key}` : key;
}

/** A list's entries by the value of one field, or `undefined` unless each has a unique string there. */
function keyedBy(field: string, list: readonly unknown[]): Map<string, unknown> | undefined {
  const entries = new Map<string, unknown>();
  for (const entry of list) {
    const name = isRecord(entry) ? entry[field] : undefined;
    if (typeof name !== 'string' || name.length > MAX_KEY_LENGTH || entries.has(name)) return undefined;
    entries.set(name, entry);
  }
  return entries;
}

/** Whether a field may be missing from one copy only because a transform kept less of that copy than of the other. */
const wasDropped = (key: string, copy: Fields, other: Fields): boolean =>
  TRIMMED in copy && !(TRIMMED in other) && !Object.hasOwn(copy, key);

class Comparison {
  readonly paths: string[] = [];
  readonly #secret: boolean;
  /** How many differences were left out. They must not be reported as a difference of what holds them. */
  #skipped = 0;

  constructor(secret: boolean) {
    this.#secret = secret;
  }

  values(path: string, old: unknown, now: unknown): void {
    if (old === now || this.paths.length >= MAX_PATHS) return;
    if (path.length < MAX_PATH_LENGTH && this.#mayEnter(path)) {
      // A missing map counts as empty, so that adding the first label is reported as that label.
      const [before, after] = [old === undefined ? {} : old, now === undefined ? {} : now];
      const entry = path.endsWith(']') && (old === undefined || now === undefined);
      const [found, skipped] = [this.paths.length, this.#skipped];
      if (isRecord(before) && isRecord(after) && !entry) this.#fields(path, before, after);
      else if (Array.isArray(old) && Array.isArray(now)) this.#lists(path, old, now);
      if (this.paths.length > found || this.#skipped > skipped || path === '') return;
    }
    if (!jsonEqual(old, now)) this.paths.push(path);
  }

  #mayEnter(path: string): boolean {
    return !this.#secret || path === '' || OPEN_IN_SECRETS.has(path) || path.startsWith('metadata.');
  }

  #fields(path: string, old: Fields, now: Fields): void {
    for (const key of new Set([...Object.keys(now), ...Object.keys(old)])) {
      const [before, after] = [ownValue(old, key), ownValue(now, key)];
      if (before === after) continue;
      const ignored = key.startsWith(TRIMMED) || (path === 'metadata' && IGNORED_METADATA.has(key));
      if (ignored || wasDropped(key, old, now) || wasDropped(key, now, old)) this.#skipped++;
      else this.values(fieldPath(path, key.slice(0, MAX_KEY_LENGTH)), before, after);
    }
  }

  #lists(path: string, old: readonly unknown[], now: readonly unknown[]): void {
    for (const field of ['name', 'type']) {
      const before = keyedBy(field, old);
      const after = before && keyedBy(field, now);
      if (!after) continue;
      for (const name of new Set([...after.keys(), ...before.keys()]))
        this.values(`${path}[${field}=${name}]`, before.get(name), after.get(name));
      return;
    }
    // One insertion would otherwise show as a change of every entry after it.
    if (old.length === now.length) now.forEach((entry, index) => this.values(`${path}[${index}]`, old[index], entry));
  }
}

/**
 * The first 16 fields that differ, such as `spec.containers[name=web].image` or `data["ca.crt"]`. List entries go by
 * `name`, else by `type`, else by position. `resourceVersion` does not count, and `managedFields` only if nothing else differs.
 */
export function changedPaths(old: Frozen<KubeObject>, object: Frozen<KubeObject>): string[] {
  const comparison = new Comparison(object.kind === 'Secret' && object.apiVersion === 'v1');
  comparison.values('', old, object);
  const onlyOwners =
    comparison.paths.length === 0 && !jsonEqual(old.metadata.managedFields, object.metadata.managedFields);
  return onlyOwners ? ['metadata.managedFields'] : comparison.paths;
}
