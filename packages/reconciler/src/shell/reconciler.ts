import type { Class, Dependencies, Injected, Logger, Token, WatchOptions } from '@keelson/injection';
import type { Frozen, KubeObject, ObjectKey } from '@keelson/kube';
import type { Observable } from 'rxjs';
import type { ControllerOptions } from '../controller/definition.js';
import type { Outcome } from '../controller/outcome.js';
import type { Events } from '../events/recorder.js';
import type { Bucket } from '../leadership.js';
import type { Conditions } from './conditions.js';
import type { ObjectClass } from './object-class.js';
import type { Wake } from './wake.js';

/** It has a name so that the compiler's messages do not spell out the whole status. */
export interface StatusOf<T> {
  status: NonNullable<T['status' & keyof T]>;
}

/** A private copy of the object being reconciled. Changes to its `status` are saved, and no others. */
export type Reconciled<T> = ('status' extends keyof T ? T & StatusOf<T> : T) & Identified;

/** What was read from the API server has a UID, by which things outside the cluster can be named. */
interface Identified {
  metadata: { uid: string };
}

/** What every run gets. */
export interface RunContext {
  /** Aborts at the deadline, at shutdown, and when this replica loses the key. */
  readonly signal: AbortSignal;
  /** Its lines carry the controller, the key and the run's id. */
  readonly log: Logger;
}

export interface ReconcileContext<Type extends string = never> extends RunContext {
  readonly conditions: Conditions<Type>;
  readonly events: Events;
  /**
   * Saves the status and the conditions as they are now. Call it before a step that must not be repeated. It rejects if
   * the object has changed since the run read it, so two runs never both get past it with the same stored status.
   */
  saveStatus(this: void): Promise<void>;
}

type Eventually<T> = T | Promise<T>;

/** The class form of a reconciler. An instance is made for each run. */
export interface Reconciler<T extends KubeObject, Type extends string = never> {
  /** Makes the world match the object. It must be safe to repeat. Throwing retries, with back-off. */
  reconcile(object: Reconciled<T>, context: ReconcileContext<Type>): Eventually<Outcome>;
  /**
   * Cleans up after an object that is being deleted. The finalizer is added before the first `reconcile`, and removed
   * once this returns nothing. It must be safe to repeat, and must expect anything else to be gone already.
   */
  finalize?(object: Reconciled<T>, context: ReconcileContext<Type>): Eventually<Outcome>;
  /** Runs in place of `reconcile` on replicas that do not own the key. It cannot write. */
  observe?(object: T, context: RunContext): Eventually<Outcome>;
  /** Runs on every replica once the object has left the cache. Best effort: only `finalize` survives a restart. */
  deleted?(key: ObjectKey, context: RunContext): Eventually<Outcome>;
  /** An object that fails this is never written to, except to be finalized if it carries our finalizer. */
  filter?(object: T): Eventually<boolean>;
}

/** The function form: the methods of `Reconciler`, each with the injected values as its second argument. */
export interface ReconcilerFunctions<T extends KubeObject, D extends Dependencies, Type extends string> {
  readonly inject?: D;
  readonly reconciler?: undefined;
  /** Makes the world match the object. It must be safe to repeat. Throwing retries, with back-off. */
  reconcile(object: Reconciled<T>, injected: Injected<D>, context: ReconcileContext<Type>): Eventually<Outcome>;
  /** Cleans up after an object that is being deleted. The finalizer is removed once this returns nothing. */
  finalize?(object: Reconciled<T>, injected: Injected<D>, context: ReconcileContext<Type>): Eventually<Outcome>;
  observe?(object: T, injected: Injected<D>, context: RunContext): Eventually<Outcome>;
  deleted?(key: ObjectKey, injected: Injected<D>, context: RunContext): Eventually<Outcome>;
  filter?(object: T, injected: Injected<D>): Eventually<boolean>;
}

/** The options that a reconciler class takes the place of. */
export const FUNCTION_OPTIONS = ['inject', 'reconcile', 'finalize', 'observe', 'deleted', 'filter'] as const;
type FunctionOption = (typeof FUNCTION_OPTIONS)[number];

export interface ReconcilerClass<T extends KubeObject, Type extends string> extends Partial<
  Record<FunctionOption, undefined>
> {
  /** An `@injectable()` class. */
  readonly reconciler: Class<Reconciler<T, Type>>;
}

export interface ShellOptions<T extends KubeObject, Dependent, Informational, Top> extends Omit<
  ControllerOptions,
  'workers'
> {
  /** How many keys run at once. By default, what `--workers` says. A token, such as a flag, may give 0 for "off". */
  readonly workers?: number | Token<number | undefined> | undefined;
  /** Names the controller in logs, metrics, Leases and `--disable-controllers`. By default, the kind in lower case. */
  readonly name?: string;
  /**
   * The conditions that decide readiness. Each must be marked anew for each generation. `[]` keeps `Ready` alone. Without
   * this option no condition is kept.
   */
  readonly conditions?: readonly Dependent[];
  /** Conditions that readiness does not depend on. */
  readonly informational?: readonly Informational[];
  /** The condition that sums up the others: `Ready` by default, or `Succeeded` for work that ends. */
  readonly topCondition?: Top;
  /** Whether this controller writes status. By default it does for a generated kind, or when it keeps conditions. */
  readonly status?: boolean;
  /**
   * `<plural>.<group>` by default, or `<group>/<plural>` if that is over 63 characters. A built-in kind needs one of your
   * own, such as `example.com/cleanup`.
   */
  readonly finalizer?: string;
  /** Runs `reconcile` for objects that are being deleted too, for a controller that keeps finalizers by itself. */
  readonly whileDeleting?: boolean;
  /**
   * While an object has the annotation `keelson.dev/paused`, `reconcile` is not called for it, and its condition `Paused` is
   * True. It can still be deleted.
   */
  readonly pausable?: boolean;
  /** `<name>-controller` by default. */
  readonly eventSource?: string;
  /** `false` when the kind's CRD is someone else's to install. */
  readonly installCrd?: boolean;
  /** Leaves objects of other classes wholly alone, even when they are deleted: classes share a finalizer's name. */
  readonly ofClass?: ObjectClass;
  /** Emits at once, and on each change. While it says false no run begins, not even for a deletion. */
  readonly enabled?: Token<Observable<boolean>>;
  /** Which objects to watch, and what to keep of them. */
  readonly watch?: WatchOptions<T>;
  /** Which objects to run when this replica gains their bucket. By default, all. One being deleted always runs. */
  promoteFilter?(this: void, object: Frozen<T>): boolean;
  /** Called before the first run in a bucket that this replica has gained. Services can inject `ownership` instead. */
  onPromote?(this: void, bucket: Bucket): void;
  /** Called when a bucket is no longer ours, and its runs have ended or been aborted. */
  onDemote?(this: void, bucket: Bucket): void;
  /** Reasons to run besides the object's own changes and its tracked reads. */
  readonly wakeOn?: readonly Token<Observable<Wake<T>>>[];
}
