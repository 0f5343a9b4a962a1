import { findCause, isFieldManagerConflict, isForbidden, isInvalid } from '@keelson/kube';
import { ImmutableFieldError } from '../children/immutable.js';

/** The reason that the top condition and the Event give for a run's error. */
export function reasonOf(error: unknown): string {
  if (findCause(error, ImmutableFieldError)) return 'ImmutableField';
  if (isFieldManagerConflict(error)) return 'FieldManagerConflict';
  if (isForbidden(error)) return 'Forbidden';
  return isInvalid(error) ? 'Invalid' : 'InternalError';
}
