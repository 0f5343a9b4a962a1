import { randomUUID } from 'node:crypto';
import { fieldPath } from './changed-paths.js';
import { KeelsonError } from '../api/errors.js';
import { digitsAt, holdsLargeInteger, isLargeInteger, recordDigits, type Key } from './integers.js';
import { AMBIGUOUS, Origins, type JsonLocation, type Sources } from './origins.js';
import { copyRecord, thaw } from './values.js';

/** 2^53 has 16 digits. They are spelt out because V8 then skips ahead in the text, which it does not for `{16}`. */
const MAY_BE_LARGE = new RegExp(`${'\\d'.repeat(16)}[\\s,\\]}]`);

/**
 * On its way through `JSON.parse`, `JSON.stringify` or a diff, a large integer is a string of this and its digits. It
 * never leaves the process, so no document can have such a string of its own.
 */
const MARKER = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARKER}(-?\\d+)"`, 'g');

type Holder = Record<Key, unknown>;

function endOfString(json: string, open: number): number {
  for (let at = json.indexOf('"', open + 1); at >= 0; at = json.indexOf('"', at + 1)) {
    let slashes = 0;
    while (json[at - 1 - slashes] === '\\') slashes++;
    if (slashes % 2 === 0) return at;
  }
  return json.length;
}

/** Turns integers of 16 digits or more into marked strings, but only in a value's position: invalid JSON stays invalid. */
function markText(json: string): string {
  const next = /"|(?<=[\s:,[])-?[1-9]\d{15}\d*(?=\s*[,\]}])/g;
  let [marked, from] = ['', 0];
  for (let found = next.exec(json); found; found = next.exec(json)) {
    if (found[0] === '"') next.lastIndex = endOfString(json, found.index) + 1;
    else [marked, from] = [`${marked}${json.slice(from, found.index)}"${MARKER}${found[0]}"`, next.lastIndex];
  }
  return marked + json.slice(from);
}

const keysOf = (holder: object): Iterable<Key> => (Array.isArray(holder) ? holder.keys() : Object.keys(holder));

/** Turns marked integers back into numbers, in place, and records their digits. */
function unmark<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  const holder = value as Holder;
  for (const key of keysOf(holder)) {
    const item = holder[key];
    if (typeof item !== 'string') unmark(item);
    else if (item.startsWith(MARKER)) {
      const digits = item.slice(MARKER.length);
      if (isLargeInteger((holder[key] = Number(digits)))) recordDigits(holder, key, digits);
    }
  }
  return value;
}

/** `JSON.parse`, but the digits of integers above 2^53 are kept for `stringifyJson`. */
export function parseJson(text: string): unknown {
  // Node 20 does not show a reviver the source text.
  const marked = MAY_BE_LARGE.test(text) ? markText(text) : text;
  return marked.length === text.length ? JSON.parse(text) : unmark(JSON.parse(marked));
}

function describe(place: JsonLocation | undefined): string {
  if (!place) return '';
  const above = describe(place.parent);
  return typeof place.key === 'string' ? fieldPath(above, place.key) : `${above}[${place.key}]`;
}

function markedInteger(value: number, origins: Origins, place: JsonLocation): string | number {
  const digits = digitsAt(place.holder, place.key, value) ?? origins.digitsOf(value, place);
  if (digits !== AMBIGUOUS) return digits === undefined ? value : MARKER + digits;
  throw new KeelsonError(
    `Cannot write ${describe(place)} exactly: it is a copy of one of several integers above 2^53 that round to the ` +
      `same number. Leave it in the object that it was read in, copy that with thaw(), or make the field a string.`,
  );
}

/** Marks each large integer whose digits are known. It copies only the objects and arrays that contain one. */
function mark<T>(value: T, origins: Origins, parent?: JsonLocation): T {
  if (typeof value !== 'object' || value === null) return value;
  const holder = value as Holder;
  // What an object with its own `toJSON` holds need not be what is sent.
  if (typeof holder['toJSON'] === 'function') return value;
  let copy: Holder | undefined;
  for (const key of keysOf(holder)) {
    const item = holder[key];
    if (typeof item !== 'object' && !isLargeInteger(item)) continue;
    const place = { holder, key, parent };
    const marked = isLargeInteger(item) ? markedInteger(item, origins, place) : mark(item, origins, place);
    if (marked !== item) (copy ??= (Array.isArray(holder) ? [...holder] : copyRecord(holder)) as Holder)[key] = marked;
  }
  return (copy ?? value) as T;
}

const NO_SOURCES: Sources = () => [];

/**
 * `JSON.stringify`, but an integer above 2^53 gets the digits that it was read with, in `value` itself or in one of
 * `sources`. Throws if it could stand for several integers, and its place does not tell which.
 */
export function stringifyJson(value: unknown, sources = NO_SOURCES, indent?: string): string {
  const rounded = JSON.stringify(value, undefined, indent);
  // From 1e21 on, a number is printed with an exponent. Kubernetes reads those as floats, however they are written.
  if (!rounded || !MAY_BE_LARGE.test(rounded)) return rounded;
  return JSON.stringify(mark(value, new Origins(sources)), undefined, indent).replace(MARKED, '$1');
}

/** `value`, or a copy of it that knows the digits of the large integers that were copied from `sources`. */
export function withExactIntegers<T>(value: T, sources: Sources): T {
  return holdsLargeInteger(value) ? unmark(mark(value, new Origins(sources))) : value;
}

/** Runs a function that may copy and change its argument, and keeps the digits of the large integers in its result. */
export function transformExactly<Input, Output>(input: Input, transform: (input: Input) => Output): Output {
  if (!holdsLargeInteger(input)) return transform(input);
  const original = thaw<Input>(input);
  const output = transform(input);
  try {
    return withExactIntegers(output, () => [[original]]);
  } catch {
    // Nothing is written here, and the result may well be only for reading.
    return output;
  }
}

/**
 * Calls a pure function that makes JSON from two documents, such as a diff, so that it sees large integers exactly. It
 * gets them as strings, and they are integers again in its result. Those in `second` may be copies from `sources`.
 */
export function combineExactly<First, Second, Result>(
  first: First,
  second: Second,
  combine: (first: First, second: Second) => Result,
  sources: Sources = () => [[first]],
): Result {
  if (!holdsLargeInteger(first) && !holdsLargeInteger(second)) return combine(first, second);
  const origins = new Origins(sources);
  return unmark(combine(mark(first, origins), mark(second, origins)));
}
