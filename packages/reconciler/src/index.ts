// Generated code, and declarations emitted for what uses it, name these through the same module as the shell.
export type { Provision } from '@keelson/injection';
export { defineKind, type Kind, type KubeObject, type ObjectMeta } from '@keelson/kube';
export { children } from './children/children-token.js';
export type { Children } from './children/children.js';
export { PermanentError, requeueAfter, type Outcome, type Requeue } from './controller/outcome.js';
export type { Events } from './events/recorder.js';
export { ownership, type OwnershipChange } from './activity.js';
export type { Bucket } from './leadership.js';
export type { Condition, Conditions } from './shell/conditions.js';
export { reconcilerFor, type ControllerFactory } from './shell/reconciler-for.js';
export type { ReconcileContext, Reconciled, Reconciler, RunContext } from './shell/reconciler.js';
export { wakeAll, wakeByLabel, wakeKeys, wakeOwner, wakeWhen, type Wake } from './shell/wake.js';
export type { SyncContext, SyncOptions } from './sync/options.js';
export { syncController } from './sync/sync-controller.js';
export { tokensFor, type KindTokens } from './tokens-for.js';

/** @internal */
export { Controller } from './controller/controller.js';
/** @internal */
export { controllerNeeds } from './controller/job.js';
/** @internal */
export { WorkQueue, workQueues } from './controller/queue.js';
/** @internal */
export { activity, type Activity, type RunReport } from './activity.js';
/** @internal */
export { holderOf } from './election/buckets.js';
/** @internal */
export { election } from './election/election.js';
/** @internal */
export { leadership } from './leadership.js';
/** @internal */
export { longestLoopDelayMs, loops, type Loops } from './loops/loops.js';
/** @internal */
export type { ControllerJournal } from './journal/controller-journal.js';
/** @internal */
export { journal, recording } from './journal/journal.js';
