import type { Frozen, KubeObject } from '@keelson/kube';
import { BOUNDS, shortened } from './records.js';

/** A parser quotes only the part of a value around its mistake, so any stretch of this length counts. */
const STRETCH = 6;
/** Searching more than this would hold up the event loop. */
const MOST_SEARCHED = 1_000_000;
const HIDDEN = '(not shown)';

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Each value as it is stored and as it is used. A transform may have put them anywhere outside the metadata. */
function valuesOf(secret: Frozen<KubeObject>): string[] {
  const content = { ...secret, apiVersion: undefined, kind: undefined, metadata: undefined, type: undefined };
  return [...stringsIn(content), ...stringsIn((secret as { data?: unknown }).data).map(decoded)];
}

const decoded = (value: string): string => Buffer.from(value, 'base64').toString();

/** A message of bounded length, without what it quotes of these Secrets. */
export function redacted(message: string, secrets: Iterable<Frozen<KubeObject>>): string {
  const values = [...secrets].flatMap(valuesOf).map((value) => value.trim());
  if (values.length === 0) return shortened(message, BOUNDS.errorLength);
  if (values.reduce((sum, { length }) => sum + length, 0) > MOST_SEARCHED)
    return 'The message is not shown, since the run read too many Secrets to check it against. See the log.';

  // The excess lets a value be recognised where the bound cuts through it.
  const text = message.slice(0, BOUNDS.errorLength + STRETCH);
  const hidden = new Uint8Array(text.length);
  const hide = (part: string): void => {
    for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) hidden.fill(1, at, at + part.length);
  };
  const stretches = new Set(Array.from(hidden, (_, at) => text.slice(at, at + STRETCH)));
  for (const value of values) {
    if (value && value.length < STRETCH) hide(value);
    for (let at = 0; at + STRETCH <= value.length; at++) {
      const stretch = value.slice(at, at + STRETCH);
      if (stretches.delete(stretch)) hide(stretch);
    }
  }
  const parts = Array.from(hidden, (flag, at) => (flag ? (hidden[at - 1] ? '' : HIDDEN) : text[at]));
  return shortened(parts.join('') + (text.length < message.length ? '…' : ''), BOUNDS.errorLength);
}
