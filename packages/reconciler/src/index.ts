// Generated code, and declarations emitted for what uses it, name these through the same module as the shell.
export type { Provision } from '@keelson/injection';
export { defineKind, parseJson, type Kind, type KubeObject, type ObjectMeta, type WrittenAs } from '@keelson/kube';
export { children } from './children/children-token.js';
export type { ChildOptions, Children } from './children/children.js';
export { healthOf, type Health } from './children/health.js';
export type { RetryOptions } from './controller/definition.js';
export { PermanentError, requeueAfter, type Outcome, type Requeue } from './controller/outcome.js';
export type { Events } from './events/recorder.js';
export type { OwnershipChange } from './controller/controller.js';
export { ownership } from './controller/registry.js';
export type { Bucket } from './leadership.js';
export type { Condition, Conditions } from './shell/conditions.js';
export { reconcilerFor, type ControllerFactory } from './shell/reconciler-for.js';
export type { ReconcileContext, Reconciled, Reconciler, RunContext } from './shell/reconciler.js';
export { schedules, type Schedule, type Schedules } from './shell/schedules.js';
export { migrateStorage, type MigrationOptions } from './sync/migrate-storage.js';
export { wakeAll, wakeByLabel, wakeKeys, wakeOwner, wakeWhen, type Wake } from './shell/wake.js';
export type { SyncContext, SyncOptions } from './sync/options.js';
export { syncController } from './sync/sync-controller.js';
export { tokensFor, type KindTokens } from './tokens-for.js';

/** @internal */
export type { Controller } from './controller/controller.js';
/** @internal */
export { WorkQueue, workQueues } from './controller/queue.js';
/** @internal */
export { controllerRegistry, type ControllerRegistry } from './controller/registry.js';
/** @internal */
export { election } from './election/election.js';
/** @internal */
export { leadership } from './leadership.js';
/** @internal */
export { maxLoopDelayMs } from './loops/loop-guard.js';
