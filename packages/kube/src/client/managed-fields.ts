import { parseJson } from '../json/text.js';
import { isRecord } from '../json/values.js';

const MANAGED_FIELDS = ',"managedFields":[';
/** A quote before a letter opens a string, so a bracket that this follows is not inside one. */
const AFTER_ARRAY = /\}*(?:,\{?"[a-z]|\]?$)/y;

const wasCut = (object: unknown): boolean =>
  isRecord(object) && isRecord(object['metadata']) && object['metadata']['managedFields'] === true;

/**
 * Parses an array of objects or a watch event, with `true` in place of each object's `managedFields`, which take half of
 * the parser's time and hold no other array. Returns `undefined` if the text must be parsed whole.
 */
export function parseWithoutManagedFields(text: string): unknown {
  let [shorter, from, cuts] = ['', 0, 0];
  for (let at = text.indexOf(MANAGED_FIELDS); at >= 0; at = text.indexOf(MANAGED_FIELDS, Math.max(from, at + 1))) {
    const end = (AFTER_ARRAY.lastIndex = text.indexOf(']', at) + 1);
    if (end === 0 || !AFTER_ARRAY.test(text)) return undefined;
    shorter += `${text.slice(from, at)},"managedFields":true`;
    from = end;
    cuts++;
  }
  try {
    const parsed = parseJson(shorter + text.slice(from));
    const objects: unknown[] = Array.isArray(parsed) ? parsed : [isRecord(parsed) && parsed['object']];
    // A key of that name anywhere else is the object's own content.
    return objects.filter(wasCut).length === cuts ? parsed : undefined;
  } catch {
    return undefined;
  }
}
