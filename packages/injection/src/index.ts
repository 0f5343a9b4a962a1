export { injectable } from 'inversify';
export type { Cause, ChangeCause, ObjectRef } from './cause.js';
export { configStore, type ConfigStore } from './config/store.js';
export {
  OwnKind,
  Permission,
  permissionsFor,
  type NamespaceSource,
  type Resource,
  type ResourceScope,
} from './container/declarations.js';
export {
  combineTokens,
  declarationsOf,
  inject,
  provide,
  sharedToken,
  token,
  type Class,
  type Dependencies,
  type Dependency,
  type Injected,
  type NoDependencies,
  type Part,
  type Provision,
  type Token,
} from './container/token.js';
export { clock, cluster, logger, random, settings, systemNamespace, transport, type Settings } from './environment.js';
export type { LogFields, Logger, LogLevel } from './logging/logger.js';
export type { Loop, ObservedRun, RunObserver, RunRead, RunReport, RunWrite } from './observer.js';
export {
  client,
  clients,
  type ClientOptions,
  type Clients,
  type ClientWith,
  type Verb,
} from './resources/client-token.js';
export { informer, type WatchedObject, type WatchOptions } from './resources/informer-token.js';
export type { SharedInformer } from './resources/recording-informer.js';
export { perRun, runControl, type RunControl } from './run.js';
export { podClient, type PodClientWith, type PodVerb } from './resources/pod-client-token.js';

/** @internal */
export { restoreCheckIntervalMs } from './resources/restore-check.js';
/** @internal */
export type { RunMarks } from './observer.js';
/** @internal */
export { causeOf } from './cause.js';
/** @internal */
export { ConfigDefinition } from './config/definition.js';
/** @internal */
export { ConfigProblems } from './config/problems.js';
/** @internal */
export { Container } from './container/container.js';
/** @internal */
export { Plan } from './container/plan.js';
/** @internal */
export { flattenParts, neededValues } from './container/token.js';
/** @internal */
export { RootLogger } from './logging/logger.js';
/** @internal */
export { runObserver, type Instrumentation } from './observer.js';
/** @internal */
export { redactor } from './redaction/redactor.js';
/** @internal */
export { clientsUnder } from './resources/client-token.js';
/** @internal */
export { informerPool, type InformerPool } from './resources/informer-pool.js';
/** @internal */
export { conversions } from './resources/informer-token.js';
/** @internal */
export { currentRun, type Dependant, type Run } from './run.js';
