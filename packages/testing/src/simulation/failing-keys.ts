import type { ObservedRun, RunObserver, RunReport, RunWrite } from '@keelson/injection';
import { ApiError, formatKey, messageOf } from '@keelson/kube';
import type { MemoryReply, Route } from '../memory/index.js';
import type { SimulateOptions } from './options.js';

/** No retry of the same request gets past these. */
const FINAL_REFUSALS = new Set([400, 403, 405, 413, 422]);

const idOf = ({ controller, key }: Pick<ObservedRun, 'controller' | 'key'>): string => `${key} in ${controller}`;

/** Observes one process, and knows the keys whose last run failed, or went on after a write that was refused for good. */
export class FailingKeys implements RunObserver {
  readonly #failing = new Map<string, { readonly error: unknown; readonly how: string }>();
  /** By the key of the object written. */
  readonly #lastRefusals = new Map<string, ApiError>();
  readonly #refusedIn = new WeakMap<ObservedRun, Map<string, ApiError>>();

  answered({ namespace, name = '' }: Route, { status, body }: MemoryReply): void {
    const { message = '', reason = '' } = body as { message?: string; reason?: string };
    const key = formatKey({ namespace, name });
    if (FINAL_REFUSALS.has(status)) this.#lastRefusals.set(key, new ApiError(message, { code: status, reason }));
    else this.#lastRefusals.delete(key);
  }

  wrote(run: ObservedRun, { verb, object, result }: RunWrite): void {
    const refused = this.#refusedIn.get(run) ?? new Map<string, ApiError>();
    const id = `${object.kind} ${formatKey(object)}`;
    const error =
      result === 'refused' && this.#lastRefusals.get(formatKey(verb === 'create' ? { ...object, name: '' } : object));
    if (error) this.#refusedIn.set(run, refused.set(id, error));
    else refused.delete(id);
  }

  finished(run: ObservedRun, { result, error }: RunReport): void {
    const [refusal] = this.#refusedIn.get(run)?.values() ?? [];
    if (result === 'error' || result === 'permanent') this.#failing.set(idOf(run), { error, how: 'still fails' });
    else if (refusal)
      this.#failing.set(idOf(run), { error: refusal, how: 'goes on after a write that the server refuses' });
    else this.#failing.delete(idOf(run));
  }

  forgotten(controller: string, key: string): void {
    this.#failing.delete(idOf({ controller, key }));
  }

  /** Describes the first whose error is not expected. */
  problem(expected: SimulateOptions['expectedErrors'] = []): string | undefined {
    for (const [id, { error, how }] of this.#failing) {
      const message = messageOf(error);
      const matches = (one: (typeof expected)[number]): boolean =>
        typeof one === 'function'
          ? one(error)
          : typeof one === 'string'
            ? message.includes(one)
            : message.search(one) >= 0;
      if (expected.some(matches)) continue;
      return `It settles while ${id} ${how}: ${message}\n\nIf that is meant, add the error to "expectedErrors".`;
    }
    return undefined;
  }
}
