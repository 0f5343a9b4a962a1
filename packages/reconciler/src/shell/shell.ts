import { causeOf, redactor, type InformerPool, type Run, type SharedInformer } from '@keelson/injection';
import {
  findCause,
  formatKey,
  isNotFound,
  isVersionConflict,
  jsonEqual,
  KeelsonError,
  parseKey,
  publicMessage,
  thaw,
  type Change,
  type Client,
  type Clock,
  type Cluster,
  type Kind,
} from '@keelson/kube';
import type { Controller } from '../controller/controller.js';
import { PermanentError, Requeue, StaleReadError, type Outcome } from '../controller/outcome.js';
import type { ActiveRun } from '../controller/run.js';
import type { Events, EventRecorder } from '../events/recorder.js';
import type { ConditionMarks, Conditions, ConditionSet, Ending } from './conditions.js';
import { OwnWriteFilter } from './own-write-filter.js';
import { reasonOf } from './failure-reason.js';
import { GenerationOwner, type DeclaredTopCondition } from './generation-owner.js';
import { isOfClass, type ObjectClass } from './object-class.js';
import { ownClient } from './own-client.js';
import { isPaused, markPaused, PAUSED_CONDITION } from './pause.js';
import type { Reconciled, Reconciler, RunContext } from './reconciler.js';
import { StatusKeeper } from './status.js';
import { ObjectWriter, type Status, type WithStatus } from './writer.js';

export type AnyReconciler = Reconciler<WithStatus, string>;

export interface ShellSetup {
  readonly kind: Kind<WithStatus>;
  readonly conditions: ConditionSet | undefined;
  /** The top conditions of all the program's controllers of this kind. */
  readonly topConditions: readonly DeclaredTopCondition[];
  readonly keepsStatus: boolean;
  /** Present when the reconciler finalizes. */
  readonly finalizer: string | undefined;
  readonly whileDeleting?: boolean | undefined;
  readonly pausable?: boolean | undefined;
  readonly ofClass: ObjectClass | undefined;
  readonly eventSource: string;
  readonly reconcilerOf: (run: Run) => AnyReconciler;
  readonly cache: SharedInformer<WithStatus>;
  readonly cluster: Cluster;
  readonly pool: InformerPool;
  readonly recorder: EventRecorder;
  readonly clock: Clock;
}

function refuseConditions(): never {
  throw new KeelsonError(`This controller keeps no conditions. Give it "conditions": [] for Ready alone.`);
}

const statusNotKept = (): Error =>
  new PermanentError(`The run changed status, which this controller does not write. Give it "status": true.`);

const noConditions: Conditions<string> = {
  markTrue: refuseConditions,
  markFalse: refuseConditions,
  markUnknown: refuseConditions,
  mark: refuseConditions,
  clear: refuseConditions,
  get: refuseConditions,
};

/** The signal and the logger are made on first use, since most runs touch neither. */
export function contextOf<Extra extends object>(run: ActiveRun, extra: Extra): RunContext & Extra {
  return {
    ...extra,
    get signal() {
      return run.signal;
    },
    get log() {
      return run.log;
    },
  };
}

/**
 * Everything around an author's reconciler, as in Knative's generated reconcilers: the private copy, the finalizer and
 * Events. `StatusKeeper.save` then writes the status.
 */
export class Shell {
  readonly #setup: ShellSetup;
  readonly #controller: Controller;
  readonly #status: StatusKeeper | undefined;
  readonly #ownWrites = new OwnWriteFilter();

  constructor(setup: ShellSetup, controller: Controller) {
    const { kind, keepsStatus, conditions, topConditions, cluster, clock } = setup;
    const owner = new GenerationOwner(conditions, topConditions, cluster.fieldManager);
    this.#setup = setup;
    this.#controller = controller;
    this.#status = keepsStatus && kind.status ? new StatusKeeper(kind.status, conditions, owner, clock) : undefined;
  }

  /** Enqueues an object that has changed, unless the change is the shell's own write. */
  changed(change: Change<WithStatus>): void {
    const { type, object, old } = change;
    const { metadata } = object ?? old;
    const key = formatKey(metadata);
    if (type === 'deleted') this.#status?.forget(key);
    const cause = causeOf('own', change, this.#setup.cache.selector);
    if (type !== 'updated' || !this.#ownWrites.buffer(key, cause)) this.#controller.enqueue(key, cause);
  }

  /** Decides which of the author's functions applies to the key, if any, and reports a failure in an Event. */
  async run(run: ActiveRun): Promise<Outcome> {
    const { cache, cluster, finalizer, ofClass, reconcilerOf } = this.#setup;
    const cached = cache.get(parseKey(run.key));
    if (cached && ofClass && !isOfClass(cached, ofClass)) return;
    run.object = cached;
    run.cluster = cluster;
    run.recordFound(cache.kind, cached);
    const reconciler = reconcilerOf(run);
    if (!cached) {
      this.#controller.forget(run.key);
      return await run.perform(() => reconciler.deleted?.(parseKey(run.key), contextOf(run, {})));
    }
    if (cached.metadata.deletionTimestamp && !this.#setup.whileDeleting) {
      if (!run.term || !finalizer || !cached.metadata.finalizers?.includes(finalizer)) return;
    } else {
      if (reconciler.filter && !(await run.perform(() => reconciler.filter?.(thaw<WithStatus>(cached))))) return;
      if (!run.term) return await run.perform(() => reconciler.observe?.(thaw<WithStatus>(cached), contextOf(run, {})));
    }

    const writes: Promise<unknown>[] = [];
    const writer = new ObjectWriter(cached, () => this.#clientFor(run, writes));
    const events = this.#setup.recorder.about(cached, this.#setup.eventSource, run);
    try {
      if (this.#setup.pausable && isPaused(cached)) return await this.#pause(run, writer);
      return await this.#reconcile(run, reconciler, writer, events);
    } catch (error) {
      if (!run.interruption && !isVersionConflict(error)) events.warning(reasonOf(error), publicMessage(error));
      // A permanent error is retried during a deletion, because giving up would leave the object undeletable.
      const stuck = cached.metadata.deletionTimestamp && findCause(error, PermanentError);
      throw stuck ? new KeelsonError(redactor.redactError(error)) : error;
    } finally {
      if (writes.length > 0) run.holdKeyUntil(this.#enqueueForOtherChanges(run.key, writes, writer));
    }
  }

  /** Adds the finalizer, calls `reconcile` or `finalize`, and then saves the status or removes the finalizer. */
  async #reconcile(run: ActiveRun, reconciler: AnyReconciler, writer: ObjectWriter, events: Events): Promise<Outcome> {
    const { kind, finalizer } = this.#setup;
    const { deletionTimestamp, finalizers = [] } = writer.latest.metadata;
    const deleting = !!deletionTimestamp && !this.#setup.whileDeleting;
    if (finalizer && !finalizers.includes(finalizer)) {
      if (!(await this.#setFinalizers(writer, [...finalizers, finalizer]))) return;
      events.normal('FinalizerUpdate', `Added the finalizer ${finalizer}`);
    }

    const object = thaw<WithStatus>(writer.latest) as Reconciled<WithStatus>;
    if (kind.status) object.status ??= {};
    const marks = this.#status?.marksFor(writer.latest, deleting);
    if (this.#setup.pausable) marks?.clear(PAUSED_CONDITION);
    const { uid, generation } = object.metadata;
    run.recordMarks({ uid, generation, conditions: this.#setup.conditions, marked: () => marks?.types ?? [] });
    let refusedSave = false;
    const saveStatus = async (): Promise<void> => {
      refusedSave = true;
      await this.#saveMidRun(run, writer, thaw<Status | undefined>(object.status), marks);
      refusedSave = false;
    };
    const context = contextOf(run, { conditions: marks ?? noConditions, events, saveStatus });
    let outcome: Outcome;
    try {
      outcome = await run.perform(() => reconciler[deleting ? 'finalize' : 'reconcile']?.(object, context));
    } catch (error) {
      if (run.interruption) throw error;
      const failure = {
        permanent: !!findCause(error, PermanentError),
        reason: reasonOf(error),
        message: publicMessage(error),
      };
      // A version conflict is not shown in the conditions, since the run is repeated at once. The status is
      // saved only if the author has changed a field of it.
      // What `saveStatus` could not save announces a step that was never taken, so it is left out.
      const left = refusedSave ? thaw<Status>(writer.latest.status ?? {}) : object.status;
      if (isVersionConflict(error) && jsonEqual(left, writer.latest.status ?? {})) throw error;
      const ending: Ending = isVersionConflict(error) ? 'unfinished' : failure;
      await this.#status?.save(run.key, writer, { left, marks, ending }).catch((second: unknown) => {
        run.log.warn('Cannot record the failure in status', { error: second });
      });
      throw error;
    }

    writer.follow(run.rewritten);
    if (deleting && !(outcome instanceof Requeue)) {
      const others = writer.latest.metadata.finalizers?.filter((name) => name !== finalizer) ?? [];
      return void (await this.#setFinalizers(writer, others));
    }
    if (!this.#status && !jsonEqual(object.status ?? {}, writer.latest.status ?? {})) {
      throw statusNotKept();
    }
    await this.#status?.save(run.key, writer, {
      left: object.status,
      marks,
      ending: deleting ? 'unfinished' : 'reconciled',
    });
    return outcome;
  }

  async #saveMidRun(
    run: ActiveRun,
    writer: ObjectWriter,
    left: Status | undefined,
    marks: ConditionMarks | undefined,
  ): Promise<void> {
    run.assertMayWrite();
    if (!this.#status) throw statusNotKept();
    writer.follow(run.rewritten);
    if (await this.#status.save(run.key, writer, { left, marks, ending: 'unfinished', exclusive: true })) return;
    throw new StaleReadError(writer.latest, 'has been deleted');
  }

  async #pause(run: ActiveRun, writer: ObjectWriter): Promise<void> {
    const marks = this.#status?.marksFor(writer.latest, false);
    if (marks) markPaused(marks);
    await this.#status?.save(run.key, writer, {
      left: thaw<Status | undefined>(writer.latest.status),
      marks,
      ending: 'paused',
    });
  }

  /** Returns false if the object is gone. */
  #setFinalizers(writer: ObjectWriter, finalizers: readonly string[]): Promise<boolean> {
    return writer.setFinalizers(finalizers).then(
      () => true,
      (error: unknown) => (isNotFound(error) ? false : Promise.reject(error)),
    );
  }

  #clientFor(run: ActiveRun, writes: Promise<unknown>[]): Client<WithStatus> {
    return ownClient(run, this.#setup, (seen) => {
      this.#ownWrites.startBuffering(run.key);
      writes.push(seen);
    });
  }

  async #enqueueForOtherChanges(key: string, writes: Promise<unknown>[], writer: ObjectWriter): Promise<void> {
    await Promise.all(writes);
    for (const cause of this.#ownWrites.flush(key, writer.ownVersions)) this.#controller.enqueue(key, cause);
  }
}
