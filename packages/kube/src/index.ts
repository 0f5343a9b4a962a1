export {
  ApiError,
  ConnectionError,
  findCause,
  isAlreadyExists,
  isConflict,
  isFieldManagerConflict,
  isForbidden,
  isInvalid,
  isNotFound,
  isVersionConflict,
  KeelsonError,
  KindNotServedError,
  messageOf,
} from './api/errors.js';
export { defineKind, parseApiVersion, resourceName, type Kind, type StatusShape } from './api/kind.js';
export { isDnsSubdomain, isLabelValue, isQualifiedName } from './api/names.js';
export {
  controllerOf,
  formatKey,
  parseKey,
  type Condition,
  type Draft,
  type Frozen,
  type KubeObject,
  type ObjectKey,
  type ObjectMeta,
  type OwnerReference,
  type WrittenAs,
} from './api/object.js';
export type { Scope } from './api/paths.js';
export { Quantity } from './api/quantity.js';
export { publicMessage } from './api/public-message.js';
export {
  matchesSelector,
  selectorProblems,
  type FieldSelector,
  type Labels,
  type LabelSelector,
} from './api/selector.js';
export type { Client, ClientContext } from './client/client.js';
export type { KindName } from './client/discovery.js';
export type { OutgoingRequest, RequestInterceptor } from './client/requester.js';
export { retryOnConflict } from './client/retry-on-conflict.js';
export type { Scale } from './client/scale.js';
export type { ApiRequest, ApiResponse, Transport } from './client/transport.js';
export type { JsonPatch, MergePatch } from './client/write.js';
export { Cluster } from './cluster.js';
export { connect } from './connection/connect.js';
export type { ConnectOptions } from './connection/options.js';
export type { Change, Informer } from './informer/informer.js';
export type { InformerOptions, Metadata } from './informer/ingest.js';
export { SelectorIndex } from './informer/selector-index.js';
export type { Index, ListQuery } from './informer/store.js';
export { combineExactly, parseJson, stringifyJson, withExactIntegers } from './json/text.js';
export { isRecord, jsonEqual, ownValue, thaw } from './json/values.js';
export {
  PodClient,
  type Eviction,
  type ExecOptions,
  type ExecResult,
  type LogOptions,
  type PodKey,
} from './pods/pod-client.js';
export { abortable } from './time/abort.js';
export { backoff, sleep, systemClock, timestamp, type Clock, type Random } from './time/clock.js';
export { withDeadline } from './time/deadline.js';
export { formatDuration, parseDuration } from './time/duration.js';

/** @internal */
export { isSecretKind } from './api/kind.js';
/** @internal */
export { formatScope } from './api/paths.js';
/** @internal */
export { seenSecrets } from './api/seen-secrets.js';
/** @internal */
export { formatSelector, matchesFields } from './api/selector.js';
/** @internal */
export type { WorkInputs } from './client/known-objects.js';
/** @internal */
export type { Write } from './client/write.js';
/** @internal */
export { MultiMap } from './informer/multi-map.js';
/** @internal */
export { changedPaths, fieldPath } from './json/changed-paths.js';
/** @internal */
export { holdsLargeInteger } from './json/integers.js';
/** @internal */
export { freezeLike } from './json/values.js';
/** @internal */
export { TokenBucket } from './time/token-bucket.js';
