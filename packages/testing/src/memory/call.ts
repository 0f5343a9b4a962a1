import type { Clock, KubeObject, Random } from '@keelson/kube';
import type { ServedKinds, Resource } from './catalog.js';
import type { Route } from './route.js';
import type { Store } from './store.js';
import type { Admission, MemoryRequest, Stored } from './types.js';

/** What lasts from one request to the next. */
export interface ServerState {
  readonly store: Store;
  readonly catalog: ServedKinds;
  /** The conversion webhooks, by the name of their CRD. */
  readonly converters: Map<string, (object: KubeObject, apiVersion: string) => KubeObject>;
  readonly clock: Clock;
  readonly random: Random;
  readonly uid?: ((object: Stored) => string) | undefined;
}

/** One request for a kind that is served. */
export interface ResourceRequest extends ServerState, Route {
  readonly request: MemoryRequest;
  readonly resource: Resource;
  readonly user: string;
  readonly admission: Admission | undefined;
}

/** Work that yields what admission returns and is given it back, awaited or not. So one text serves both ways. */
export type Steps<Result> = Generator<unknown, Result, unknown>;
