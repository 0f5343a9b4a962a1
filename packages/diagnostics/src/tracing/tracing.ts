import {
  clock,
  logger,
  token,
  type Logger,
  type ObservedRun,
  type RunObserver,
  type RunReport,
  type Token,
} from '@keelson/injection';
import { parseKey, type Clock } from '@keelson/kube';
import { journal, type Journal } from '../journal/journal.js';
import { failureMessage } from '../journal/run-recorder.js';
import { objectAttributes } from './names.js';
import { Tracer } from './tracer.js';
import type { WorkSpan } from './work-span.js';

/** Where every copy of `@opentelemetry/api` in a process, bundled or not, keeps what is registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

/** Gives each run a span, if the process has a tracer provider. */
export class Tracing implements RunObserver {
  /** Absent unless a tracer provider was registered before the program started. */
  tracer: Tracer | undefined;
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #journal: Journal;
  readonly #spans = new Map<ObservedRun, WorkSpan>();

  constructor(time: Clock, log: Logger, runs: Journal) {
    this.#clock = time;
    this.#log = log;
    this.#journal = runs;
  }

  async start(): Promise<void> {
    const registered = Reflect.get(globalThis, REGISTRY) as { version?: string; trace?: unknown } | undefined;
    // A program that is not traced does not even load the API.
    if (!registered?.trace) return;
    // A span names the causes of its run.
    this.#journal.record();
    const api = await import('@opentelemetry/api');
    if (api.trace.getTracerProvider() === registered.trace) this.tracer = new Tracer(api, this.#clock);
    else {
      const message = 'Nothing is traced. Register the tracer provider with a newer @opentelemetry/api.';
      this.#log.warn(message, { version: registered.version });
    }
  }

  instrument(run: ObservedRun): WorkSpan | undefined {
    if (!this.tracer) return undefined;
    const causes = this.#journal.causesOf(run);
    const kind = this.#journal.of(run.controller)?.cache?.kind;
    const attributes = {
      'keelson.controller': run.controller,
      'keelson.key': run.key,
      'keelson.run.id': run.id,
      'keelson.run.causes': [...new Set(causes.map(({ type }) => type))],
      ...(kind && objectAttributes(kind, parseKey(run.key))),
    };
    const changes = causes.filter((cause) => 'object' in cause);
    const span = this.tracer.run(`${run.leads ? 'reconcile' : 'observe'} ${run.controller}`, attributes, changes);
    this.#spans.set(run, span);
    return span;
  }

  finished(run: ObservedRun, report: RunReport): void {
    const span = this.#spans.get(run);
    if (!span) return;
    this.#spans.delete(run);
    span.describe({ 'keelson.run.result': report.result, 'keelson.run.waited_ms': report.waitedMs });
    const message = failureMessage(report);
    if (message !== undefined) span.fail(report.error, message);
    span.end();
  }

  async stop(): Promise<void> {
    await this.tracer?.flush().catch((error: unknown) => this.#log.warn('Cannot export the last spans', { error }));
  }
}

/** It stops after all that injects it, so their last spans are flushed. */
export const tracing: Token<Tracing> = token('tracing', {
  inject: { clock, log: logger, journal },
  create: (given) => new Tracing(given.clock, given.log, given.journal),
  start: (made) => made.start(),
  stop: (made) => made.stop(),
});
