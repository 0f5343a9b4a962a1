export { injectable } from 'inversify';
export { causeOf, refOf, type Cause, type ChangeCause, type LazyCause, type ObjectRef } from './cause.js';
export {
  client,
  clients,
  clientsUnder,
  type ClientOptions,
  type Clients,
  type ClientWith,
  type Verb,
} from './client-token.js';
export { ConfigDefinition, type ConfigOptions } from './config-definition.js';
export { configStore, type ConfigStore } from './config-store.js';
export { Container } from './container.js';
export {
  describeReach,
  ForeignKind,
  namespaceToken,
  OwnKind,
  Permission,
  permissionsFor,
  type NamespaceSource,
  type PermissionRule,
  type Reach,
  type Resource,
} from './declarations.js';
export { clock, cluster, logger, random, settings, systemNamespace, transport, type Settings } from './environment.js';
export { describeView, informerPool, type InformerPool } from './informer-pool.js';
export {
  conversions,
  describeWatch,
  informer,
  type SharedInformer,
  type Watched,
  type WatchOptions,
} from './informer-token.js';
export { LOG_LEVELS, RootLogger, type LogFields, type Logger, type LogLevel } from './logger.js';
export { Plan } from './plan.js';
export {
  currentRun,
  noteLiveRead,
  perRun,
  runControl,
  type Dependant,
  type ReadMode,
  type Run,
  type RunControl,
  type RunNotes,
} from './run.js';
export {
  flattenParts,
  identityOf,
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
  type Provider,
  type Provision,
  type Token,
} from './token.js';
export { errorType, objectAttributes } from './tracing/names.js';
export type { TraceHeaders, Tracer } from './tracing/tracer.js';
export { tracing, type Tracing } from './tracing/tracing.js';
export type { WorkSpan } from './tracing/work-span.js';
