import {
  clock,
  token,
  type Cause,
  type ObservedRun,
  type RunObserver,
  type RunRead,
  type RunReport,
  type RunWrite,
  type Token,
} from '@keelson/injection';
import type { Clock } from '@keelson/kube';
import { controllerRegistry, type ControllerRegistry } from '@keelson/reconciler';
import { tracker, type Tracker } from '@keelson/tracker';
import { ControllerJournal } from './controller-journal.js';
import type { DelayReason, RecordedCause } from './records.js';
import { RunHistory } from './run-history.js';
import type { RunRecorder } from './run-recorder.js';

/** The recent runs of every controller of a program, in bounded memory. */
export class Journal implements RunObserver {
  readonly #clock: Clock;
  readonly #registry: ControllerRegistry;
  readonly #tracker: Tracker;
  /** Apart, so that no amount of healthy work pushes out what explains a failure. */
  readonly #histories = { healthy: new RunHistory(), failing: new RunHistory() };
  readonly #journals = new Map<string, ControllerJournal>();
  readonly #recorders = new Map<ObservedRun, RunRecorder>();
  #isRecording = false;

  constructor(time: Clock, registry: ControllerRegistry, tracking: Tracker) {
    this.#clock = time;
    this.#registry = registry;
    this.#tracker = tracking;
  }

  /** Until this is called nothing is recorded, since most programs run with no way to read it. */
  record(): void {
    this.#isRecording = true;
  }

  get controllers(): ControllerJournal[] {
    return this.#registry.controllers.flatMap(({ name }) => this.of(name) ?? []);
  }

  of(name: string): ControllerJournal | undefined {
    return this.#journals.get(name) ?? this.#open(name);
  }

  /** What enqueued a run that is under way. */
  causesOf(run: ObservedRun): readonly RecordedCause[] {
    return this.#recorders.get(run)?.causes ?? [];
  }

  enqueued(controller: string, key: string, cause: Cause): void {
    if (this.#isRecording) this.of(controller)?.enqueued(key, cause);
  }

  delayed(controller: string, key: string, delayMs: number, reason: DelayReason): void {
    if (this.#isRecording) this.of(controller)?.delayed(key, delayMs, reason);
  }

  skipped(controller: string, key: string): void {
    this.of(controller)?.skipped(key);
  }

  forgotten(controller: string, key: string): void {
    this.of(controller)?.release(key);
  }

  started(run: ObservedRun): void {
    const recorder = this.#isRecording && this.of(run.controller)?.begin(run.key);
    if (recorder) this.#recorders.set(run, recorder);
  }

  read(run: ObservedRun, read: RunRead): void {
    this.#recorders.get(run)?.read(read);
  }

  wrote(run: ObservedRun, write: RunWrite): void {
    this.#recorders.get(run)?.wrote(write);
  }

  finished(run: ObservedRun, report: RunReport): void {
    const record = this.#recorders.get(run)?.close(run.id, report);
    this.#recorders.delete(run);
    if (record) this.of(run.controller)?.end(run.key, record);
  }

  close(): void {
    for (const each of this.#journals.values()) each.close();
  }

  #open(name: string): ControllerJournal | undefined {
    const controller = this.#registry.controllers.find((one) => one.name === name);
    if (!controller) return undefined;
    const opened = new ControllerJournal(
      {
        name,
        cache: controller.config.cache,
        keys: () => controller.config.keys(),
        owns: (key) => controller.owns(key),
        isElsewhere: (key) => controller.state.buckets.some(({ covers, owner }) => owner && covers(key)),
        dependencies: (key) => this.#tracker.dependenciesOf(controller, key),
      },
      this.#clock,
      this.#histories,
    );
    this.#journals.set(name, opened);
    return opened;
  }
}

export const journal: Token<Journal> = token('journal', {
  inject: { clock, controllerRegistry, tracker },
  create: (given) => new Journal(given.clock, given.controllerRegistry, given.tracker),
  stop: (made) => made.close(),
});
