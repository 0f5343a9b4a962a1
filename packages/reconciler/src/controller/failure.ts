import { messageOf } from '@keelson/kube';
import type { ActiveRun } from './run.js';

const nameOf = (error: unknown): string => (error instanceof Error ? error.name : 'Error');

/**
 * What a condition or Event says of a run's error. It is not the masked message: whoever can put words into an error,
 * and see which of them are hidden, can spell out a Secret.
 */
export function failureForOwner({ trail }: ActiveRun, error: unknown): string {
  if (!trail?.mayQuoteSecrets(error)) return messageOf(error);
  return `${nameOf(error)}: the message is only in the controller's log, since it could quote a Secret.`;
}

/** A run's error, or its stack without what it quotes of Secrets. */
export function failureForLog({ trail }: ActiveRun, error: unknown): unknown {
  const message = trail?.screened(error);
  if (message === undefined) return error;
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  return [`${nameOf(error)}: ${message}`, ...(stack.match(/^ {4}at .*(?::\d+:\d+\)?|\(<anonymous>\))$/gm) ?? [])].join(
    '\n',
  );
}
