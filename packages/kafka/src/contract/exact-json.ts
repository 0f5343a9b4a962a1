import { createHash } from 'node:crypto';

export type Fields = Readonly<Record<string, unknown>>;

/** A number that JavaScript would not write back as it was written, such as most of 64 bits. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/g;

/** `JSON.parse`, but no number is rounded. Node 20 does not show a reviver the source text. */
export function parseExact(text: string): unknown {
  // Scanning is only linear in a text whose strings all end.
  const plain: unknown = JSON.parse(text);
  let marker: string | undefined;
  const marked = text.replace(STRING_OR_NUMBER, (token) => {
    if (token.startsWith('"') || String(Number(token)) === token) return token;
    // No text contains its own hash, so no key can be taken for the marker.
    marker ??= createHash('sha256').update(text).digest('hex');
    return `{"${marker}":"${token}"}`;
  });
  if (marker === undefined) return plain;
  const key = marker;
  return JSON.parse(marked, (_, value: unknown) =>
    isFields(value) && typeof value[key] === 'string' ? new ExactNumber(value[key]) : value,
  );
}

export function stringifyExact(value: unknown): string {
  if (value instanceof ExactNumber) return value.text;
  if (Array.isArray(value)) return `[${value.map(stringifyExact).join()}]`;
  if (!isFields(value)) return JSON.stringify(value);
  const members = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${members.map(([key, item]) => `${JSON.stringify(key)}:${stringifyExact(item)}`).join()}}`;
}
