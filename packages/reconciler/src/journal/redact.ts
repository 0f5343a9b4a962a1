import { isRecord, KeelsonError, messageOf, type Frozen, type KubeObject } from '@keelson/kube';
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

const decoded = (value: string): string => Buffer.from(value, 'base64').toString();

/** kubectl and its like keep the manifest that they last applied in an annotation, with the values of that time. */
function manifestIn(annotation: string): Record<string, unknown> {
  try {
    const parsed: unknown = annotation.startsWith('{') && JSON.parse(annotation);
    return isRecord(parsed) ? parsed : {};
  } catch {
    return {};
  }
}

/** Each value as it is stored and as it is used. A transform may have put them anywhere outside the metadata. */
function valuesOf(secret: Frozen<KubeObject>): string[] {
  const content = { ...secret, apiVersion: undefined, kind: undefined, metadata: undefined, type: undefined };
  const former = stringsIn(secret.metadata.annotations).map(manifestIn);
  const encoded = stringsIn([secret, ...former].map((one) => (one as { data?: unknown }).data));
  const stored = stringsIn([content, ...former.map(({ data, stringData }) => [data, stringData])]);
  return [...stored, ...encoded.map(decoded)];
}

/** Our errors are written for others to read. Any other may quote what it was given, as that of `JSON.parse` does. */
export function mayQuote(error: unknown, secrets: Iterable<Frozen<KubeObject>>): boolean {
  if (error instanceof KeelsonError) return false;
  for (const secret of secrets) if (valuesOf(secret).length > 0) return true;
  return false;
}

/** The message of an error, of bounded length, without what it quotes of these Secrets. */
export function redacted(error: unknown, secrets: Iterable<Frozen<KubeObject>>): string {
  // Whatever its type says, a message is what was assigned to it, such as the `null` of some service's reply.
  const message = String(messageOf(error) as unknown);
  const values: string[] = [];
  let searched = 0;
  for (const secret of secrets) {
    for (const value of valuesOf(secret)) {
      values.push(value.trim());
      searched += value.length;
    }
    if (searched > MOST_SEARCHED)
      return 'The message is not shown, since the run read too many Secrets to check it against.';
  }
  if (values.length === 0) return shortened(message, BOUNDS.errorLength);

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
  const kept = hidden.subarray(0, BOUNDS.errorLength);
  const parts = Array.from(kept, (flag, at) => (flag ? (hidden[at - 1] ? '' : HIDDEN) : text[at]));
  return shortened(parts.join('') + (kept.length < message.length ? '…' : ''), BOUNDS.errorLength);
}
