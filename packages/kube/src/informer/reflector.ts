import { backoff, sleep, type Clock, type Random } from '../clock.js';
import { ApiError, ConnectionError, isGone, isNotFound, type Attempt } from '../errors.js';
import type { Kind } from '../kind.js';
import { listInPages } from '../list.js';
import type { KubeObject } from '../object.js';
import { resourcePath, scopeQuery, type Query, type Scope } from '../paths.js';
import { requestedWait, type Requester } from '../requester.js';
import { readEvents, type WatchEvent } from './watch.js';

/** What the informers of one cluster share. */
export interface WatchBase {
  readonly requester: Requester;
  readonly clock: Clock;
  readonly random: Random;
  /** API groups whose server could not stream a list. Each can be served by a different one. */
  readonly groupsWithoutStreaming: Set<string>;
}

/** Where a reflector puts what it learns. */
export interface Mirror {
  /** Every object will now be put once. A list that never ends implies nothing about those that it left out. */
  beginList(): void;
  /** Objects that were not put since the list began are gone. */
  endList(version: string): void;
  put(object: KubeObject): void;
  remove(object: KubeObject): void;
  /** Every change up to this version has been delivered. */
  advance(version: string): void;
  connected(): void;
  failed(error: unknown): void;
}

/** A watch that lasts this long shows that the server is well, and resets the back-off. */
const HEALTHY_MS = 5000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 30_000;
/** How often a kind that is not served is asked for, at the least. */
const ABSENT_RETRY_MS = 5000;
/** A streaming list that pauses this long comes from a server that does not know how to end one. */
const STALLED_STREAM_MS = 10_000;

const RELIST = new Error('A new list was asked for.');
const STALLED = new Error('The streaming list did not end.');

function historyIsLost(error: unknown): boolean {
  const tooNew = error instanceof ApiError && error.causes.some(({ reason }) => reason === 'ResourceVersionTooLarge');
  return tooNew || isGone(error) || isNotFound(error);
}

function cannotStream(error: unknown): boolean {
  return error === STALLED || (error instanceof ApiError && [400, 422, 500, 501].includes(error.code));
}

/**
 * Lists and then watches, for as long as it runs.
 *
 * Its whole state is `#version`. Without one it lists, by stream or in pages. With one it watches from there. Only a
 * finished list sets it, and only the loss of history clears it.
 */
export class Reflector {
  readonly #base: WatchBase;
  readonly #kind: Kind;
  readonly #scope: Scope & { readonly metadataOnly?: boolean | undefined };
  readonly #mirror: Mirror;
  readonly #stopped = new AbortController();
  #current: AbortController | undefined;
  #version: string | undefined;
  #relistWanted = false;
  #watchingSince: number | undefined;

  constructor(
    base: WatchBase,
    kind: Kind,
    scope: Scope & { readonly metadataOnly?: boolean | undefined },
    mirror: Mirror,
  ) {
    this.#base = base;
    this.#kind = kind;
    this.#scope = scope;
    this.#mirror = mirror;
  }

  async run(): Promise<void> {
    const { clock, random } = this.#base;
    const { signal } = this.#stopped;
    let failures = 0;
    while (!signal.aborted) {
      const error = await this.#session().catch((thrown: unknown) => thrown);
      if (signal.aborted) return;
      const healthy = this.#watchingSince !== undefined && clock.monotonic() - this.#watchingSince >= HEALTHY_MS;
      failures = healthy ? 0 : failures + 1;
      if (historyIsLost(error)) this.#version = undefined;
      if (error !== undefined && error !== RELIST) this.#mirror.failed(error);
      else if (healthy) continue;
      else if (failures > 3 && error !== RELIST) {
        const message = `Watches of ${this.#kind.plural} end as soon as they open. Check any proxy before the API server.`;
        this.#mirror.failed(new ConnectionError(message, { maybeSent: true }));
      }
      const longest = isNotFound(error) ? ABSENT_RETRY_MS : LONGEST_RETRY_MS;
      await sleep(clock, requestedWait(error) + backoff(failures, FIRST_RETRY_MS, longest, random), signal).catch(
        () => {},
      );
    }
  }

  stop(): void {
    this.#stopped.abort();
    this.#current?.abort();
  }

  /** Makes sure that a list begins after this call. One that is under way is finished first. */
  relist(): void {
    this.#relistWanted = true;
    if (this.#version !== undefined) this.#current?.abort(RELIST);
  }

  /** Reads one object of the scope live, in the form that a list gives it. */
  async fetch(namespace: string | undefined, name: string): Promise<KubeObject | undefined> {
    let found: KubeObject | undefined;
    const scope = { ...this.#scope, namespace, fields: { ...this.#scope.fields, 'metadata.name': name } };
    await this.#pages(scope, this.#stopped.signal, (object) => (found = object));
    return found;
  }

  async #session(): Promise<undefined> {
    this.#watchingSince = undefined;
    if (this.#relistWanted) this.#version = undefined;
    this.#relistWanted = false;
    if (this.#version === undefined) {
      if (!this.#base.groupsWithoutStreaming.has(this.#kind.group) && (await this.#streamList())) return;
      const { signal } = this.#newRequest();
      this.#mirror.beginList();
      this.#listed(await this.#pages(this.#scope, signal, (object) => this.#mirror.put(object)));
    }
    const body = await this.#open({ resourceVersion: this.#version }, this.#newRequest().signal);
    this.#watchingSince = this.#base.clock.monotonic();
    this.#mirror.connected();
    await readEvents(body, this.#attempt, this.#base.clock, (event) => this.#deliver(event));
  }

  /** Lists and goes on watching, in one request. Returns false if pages are needed instead. */
  async #streamList(): Promise<boolean> {
    const { clock } = this.#base;
    const request = this.#newRequest();
    let heard = false;
    let cancel: (() => void) | undefined;
    const check = (): void => {
      if (!heard) return request.abort(STALLED);
      heard = false;
      cancel = clock.after(STALLED_STREAM_MS, check);
    };
    try {
      const body = await this.#open({ sendInitialEvents: true, resourceVersionMatch: 'NotOlderThan' }, request.signal);
      cancel = clock.after(STALLED_STREAM_MS, check);
      this.#mirror.beginList();
      await readEvents(body, this.#attempt, clock, (event) => {
        heard = true;
        const { annotations, resourceVersion = '' } = event.object.metadata;
        if (this.#version !== undefined) this.#deliver(event);
        else if (event.type === 'DELETED') this.#mirror.remove(event.object);
        else if (event.type !== 'BOOKMARK') this.#mirror.put(event.object);
        else if (annotations?.['k8s.io/initial-events-end'] === 'true') {
          cancel?.();
          this.#watchingSince = clock.monotonic();
          this.#listed(resourceVersion);
        }
      });
      return this.#version !== undefined;
    } catch (error) {
      if (this.#version !== undefined || !cannotStream(error)) throw error;
      this.#base.groupsWithoutStreaming.add(this.#kind.group);
      return false;
    } finally {
      cancel?.();
    }
  }

  #listed(version: string): void {
    this.#version = version;
    this.#mirror.endList(version);
    if (this.#relistWanted) throw RELIST;
  }

  #deliver({ type, object }: WatchEvent): void {
    const { resourceVersion } = object.metadata;
    if (type === 'DELETED') this.#mirror.remove(object);
    else if (type !== 'BOOKMARK') this.#mirror.put(object);
    if (resourceVersion) this.#mirror.advance((this.#version = resourceVersion));
  }

  #newRequest(): AbortController {
    this.#stopped.signal.throwIfAborted();
    return (this.#current = new AbortController());
  }

  get #attempt(): Attempt {
    return { verb: 'watch', kind: this.#kind, namespace: this.#kind.namespaced ? this.#scope.namespace : undefined };
  }

  #accept(as: string): string | undefined {
    return this.#scope.metadataOnly ? `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` : undefined;
  }

  #open(from: Query, signal: AbortSignal): Promise<AsyncIterable<Buffer>> {
    // Watches end at different times, which spreads them over API servers and avoids a herd.
    const timeoutSeconds = Math.floor(300 + this.#base.random() * 300);
    const query = { watch: true, allowWatchBookmarks: true, timeoutSeconds, ...scopeQuery(this.#scope), ...from };
    const path = resourcePath(this.#kind, this.#attempt, query);
    const accept = this.#accept('PartialObjectMetadata');
    return this.#base.requester.watch({ method: 'GET', path, accept, signal }, this.#attempt);
  }

  #pages(scope: Scope, signal: AbortSignal, each: (object: KubeObject) => void): Promise<string> {
    const options = { ...scope, signal, accept: this.#accept('PartialObjectMetadataList') };
    return listInPages(this.#base.requester, this.#base.clock, this.#kind, options, (item) => each(item as KubeObject));
  }
}
