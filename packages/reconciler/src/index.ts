// Generated code, and declarations emitted for what uses it, name these through the same module as the shell.
export type { Provision } from '@keelson/injection';
export { defineKind, type Kind, type KubeObject, type ObjectMeta } from '@keelson/kube';
export { children } from './children/children-token.js';
export type { Children } from './children/children.js';
export { Controller } from './controller/controller.js';
export { controllerNeeds } from './controller/job.js';
export { PermanentError, requeueAfter, type Outcome, type Requeue } from './controller/outcome.js';
export { WorkQueue, workQueues } from './controller/queue.js';
export type { Events } from './events/recorder.js';
export {
  activity,
  ownership,
  type Activity,
  type ControllerState,
  type OwnershipChange,
  type RunReport,
} from './activity.js';
export { holderOf } from './election/buckets.js';
export { election } from './election/election.js';
export { leadership, type Bucket, type BucketState } from './leadership.js';
export { longestLoopDelayMs, loops, type Loops } from './loops/loops.js';
export type { Condition, Conditions } from './shell/conditions.js';
export { reconcilerFor, type ControllerFactory } from './shell/reconciler-for.js';
export type { ReconcileContext, Reconciled, Reconciler, RunContext } from './shell/reconciler.js';
export { wakeAll, wakeByLabel, wakeKeys, wakeOwner, wakeWhen, type Wake } from './shell/wake.js';
export type { SyncContext, SyncOptions } from './sync/options.js';
export { syncController } from './sync/sync-controller.js';
export { tokensFor, type KindTokens } from './tokens-for.js';
export type { ControllerJournal } from './journal/controller-journal.js';
export { journal, recording, type Journal } from './journal/journal.js';
export type { KeyStatus, RecordedCause, RecordedRead, RecordedWrite, RunRecord } from './journal/records.js';
