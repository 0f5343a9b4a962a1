export { changedPaths } from './changed-paths.js';
export type { Client, ClientContext } from './client.js';
export { abortable, backoff, sleep, systemClock, timestamp, type Clock, type Random } from './clock.js';
export { Cluster, type ClusterOptions } from './cluster.js';
export { connect, type ConnectOptions } from './connection/index.js';
export type { Discovery, KindName } from './discovery.js';
export {
  ApiError,
  ConnectionError,
  findCause,
  isAlreadyExists,
  isConflict,
  isForbidden,
  isInvalid,
  isNotFound,
  KeelsonError,
  KindNotServedError,
  messageOf,
} from './errors.js';
export type { Change, Informer } from './informer/informer.js';
export type { InformerOptions, Metadata } from './informer/ingest.js';
export type { InformerStatus } from './informer/status.js';
export { indexValues, type Index, type ListQuery } from './informer/store.js';
export { freezeLike, isRecord, jsonEqual, ownValue, thaw } from './json.js';
export {
  defineKind,
  isSecretKind,
  parseApiVersion,
  resourceName,
  type Kind,
  type KindDefinition,
  type StatusShape,
} from './kind.js';
export { parseManifests, readManifestFiles, readManifests, type Manifest, type ManifestFile } from './manifests.js';
export { MultiMap } from './multi-map.js';
export {
  controllerOf,
  formatKey,
  parseKey,
  type Draft,
  type Frozen,
  type KubeObject,
  type ObjectKey,
  type ObjectMeta,
  type OwnerReference,
} from './object.js';
export { formatScope, type Scope } from './paths.js';
export type { Outgoing, RequestReport, RequestTracer } from './requester.js';
export { SelectorIndex } from './selector-index.js';
export {
  formatSelector,
  isDnsSubdomain,
  isLabelValue,
  matchesFields,
  matchesSelector,
  selectorProblems,
  type FieldSelector,
  type LabelSelector,
  type Labels,
} from './selector.js';
export { shellWord } from './shell-word.js';
export { TokenBucket } from './token-bucket.js';
export type { ApiRequest, ApiResponse, Transport } from './transport.js';
export type { ApplyOptions, DeleteOptions, JsonPatch, MergePatch, Write, WriteOptions } from './write.js';
