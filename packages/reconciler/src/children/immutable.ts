import { ApiError, formatKey } from '@keelson/kube';
import { PermanentError } from '../controller/outcome.js';
import type { StoredObject } from './context.js';

/** The ways in which Kubernetes, and by habit the rules of CRDs, say that a field cannot change. */
const IMMUTABLE = /\bimmutable\b|may not (change|be changed)|cannot change|for fields other than/i;

/** A child cannot be brought to its desired state in place. */
export class ImmutableFieldError extends PermanentError {
  override readonly name = 'ImmutableFieldError';
  readonly fields: readonly string[];

  constructor({ kind, metadata }: StoredObject, fields: readonly string[], cause: ApiError) {
    const fix = `Undo the change, or delete the ${kind} to have it made anew.`;
    super(
      `Cannot change ${kind} ${formatKey(metadata)}: ${fields.map((field) => `${field}: field is immutable`).join('; ')}. ${fix}`,
      { cause },
    );
    this.fields = fields;
  }
}

/**
 * The fields that a refusal calls immutable. It is empty if the refusal has any other cause too, since a new child would
 * be refused as well. `changed` are the fields of `spec` that the apply would change.
 */
export function immutableFields(error: unknown, changed: () => string[]): string[] {
  if (!(error instanceof ApiError) || error.code !== 422) return [];
  if (!error.causes.every(({ message = '' }) => IMMUTABLE.test(message))) return [];
  return error.causes.flatMap(({ field = '', message = '' }) => {
    // A map's key can hold any text, even a secret.
    const path = /^[\w.]+(\[\d+\][\w.]*)*/.exec(field)?.[0] ?? 'the object';
    if (path !== 'spec') return path;
    // For a StatefulSet, a Pod or a claim, the server names only `spec`, and lists in its first line what may change.
    const [mutable = ''] = message.split('\n');
    const named = changed().filter((name) => !new RegExp(`\\b${name}\\b`).test(mutable));
    return named.length > 0 ? named.map((name) => `spec.${name}`) : path;
  });
}
