import type { Clock, Random } from '../time/clock.js';
import type { ApiOperation } from '../api/errors.js';
import type { Kind } from '../api/kind.js';
import { acceptMetadata, listInPages, type ListOptions } from '../client/list.js';
import type { KubeObject, ObjectKey } from '../api/object.js';
import { resourcePath, scopeQuery, type Query, type Scope } from '../api/paths.js';
import type { Requester } from '../client/requester.js';
import type { UnservedResources } from './unserved-resources.js';
import { readEvents, type WatchEvent } from './watch.js';

/** What the informers of one cluster share. */
export interface InformerContext {
  readonly requester: Requester;
  readonly clock: Clock;
  readonly random: Random;
  readonly unserved: UnservedResources;
  /** API groups that refused a streaming list. It is by group because aggregated API servers differ. */
  readonly groupsWithoutStreaming: Set<string>;
}

type ListWatchOptions = Scope & {
  readonly metadataOnly?: boolean | undefined;
  readonly keepManagedFields?: boolean | undefined;
};

/** Reads an open watch to its end. */
type EventReader = (each: (event: WatchEvent) => Promise<void> | void) => Promise<void>;

/** Sends the list and watch requests for one kind and scope. */
export class ListWatch {
  readonly kind: Kind;
  readonly #base: InformerContext;
  readonly #scope: ListWatchOptions;

  constructor(base: InformerContext, kind: Kind, scope: ListWatchOptions) {
    this.kind = kind;
    this.#base = base;
    this.#scope = scope;
  }

  /** Resolves when the server has accepted the watch. */
  async watch(from: Query, signal: AbortSignal): Promise<EventReader> {
    const { requester, clock, random } = this.#base;
    const operation: ApiOperation = { verb: 'watch', kind: this.kind, namespace: this.#scope.namespace };
    // Watches end at different times, which spreads them over API servers and keeps them from reconnecting together.
    const timeoutSeconds = Math.floor(300 + random() * 300);
    const query = { watch: true, allowWatchBookmarks: true, timeoutSeconds, ...scopeQuery(this.#scope), ...from };
    const path = resourcePath(this.kind, operation, query);
    const accept = this.#scope.metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined;
    const body = await requester.watch({ method: 'GET', path, accept, signal }, operation);
    return (each) => readEvents(body, operation, clock, each, !this.#scope.keepManagedFields);
  }

  /** Returns the list's resourceVersion. */
  list(signal: AbortSignal, each: (object: KubeObject) => void, how: ListOptions = {}): Promise<string> {
    const options = { ...this.#scope, ...how, signal, ignoreManagedFields: !this.#scope.keepManagedFields };
    return listInPages(this.#base.requester, this.kind, options, (item) => each(item as KubeObject));
  }

  /** The server's resourceVersion now, from a consistent list of at most one object's metadata. */
  currentVersion(signal: AbortSignal): Promise<string> {
    return this.list(signal, () => {}, { metadataOnly: true, firstOnly: true });
  }

  /** Whether the server has an object, even if the scope's selectors leave it out. */
  async exists({ namespace, name }: ObjectKey, signal: AbortSignal): Promise<boolean> {
    let found = false;
    const scope = { namespace, selector: undefined, fields: { 'metadata.name': name }, metadataOnly: true };
    await this.list(signal, () => (found = true), scope);
    return found;
  }

  /** Reads one object of the scope live. It asks for a list, since an informer need not be allowed to get. */
  async find({ namespace, name }: ObjectKey, signal: AbortSignal): Promise<{ object?: KubeObject; version: string }> {
    let object: KubeObject | undefined;
    const scope = { namespace, fields: { ...this.#scope.fields, 'metadata.name': name } };
    const version = await this.list(signal, (found) => (object = found), scope);
    return { object, version };
  }
}
