import type { Observable } from 'rxjs';
import { Client, type SharedClientState, type ClientContext } from './client/client.js';
import { systemClock, type Clock, type Random } from './time/clock.js';
import { Discovery } from './client/discovery.js';
import type { Metadata, InformerOptions } from './informer/ingest.js';
import { Informer } from './informer/informer.js';
import type { InformerContext } from './informer/list-watch.js';
import { UnservedResources } from './informer/unserved-resources.js';
import type { Kind } from './api/kind.js';
import { KnownObjects } from './client/known-objects.js';
import type { KubeObject } from './api/object.js';
import { Requester, type RequestReport } from './client/requester.js';
import type { Transport } from './client/transport.js';

export interface ClusterOptions {
  /** From `connect`, or a test's own. */
  readonly transport: Transport;
  readonly clock?: Clock;
  readonly random?: Random;
  /** The field manager of its writes. `keelson` by default. */
  readonly fieldManager?: string;
  /** Requests a second. By default there is no limit, and only the server's API Priority and Fairness applies. */
  readonly qps?: number | undefined;
}

/** One API server: the source of its clients and informers. */
export class Cluster {
  readonly discovery: Discovery;
  /** @internal Every request, once it is answered or lost. */
  readonly requests: Observable<RequestReport>;
  readonly #transport: Transport;
  readonly #shared: InformerContext & SharedClientState;

  constructor(options: ClusterOptions) {
    const { transport, clock = systemClock, random = Math.random, fieldManager = 'keelson', qps } = options;
    const requester = new Requester(transport, clock, random, qps);
    this.#transport = transport;
    const [unserved, known] = [new UnservedResources(), new KnownObjects()];
    this.#shared = { requester, clock, random, fieldManager, unserved, known, groupsWithoutStreaming: new Set() };
    this.discovery = new Discovery(requester);
    this.requests = requester.reports.asObservable();
  }

  get server(): string {
    return this.#transport.server;
  }

  /** @internal The manager of the fields that its clients write, unless a write names another. */
  get fieldManager(): string {
    return this.#shared.fieldManager;
  }

  /** @internal */
  get requester(): Requester {
    return this.#shared.requester;
  }

  /** The cluster's CA in PEM, from the kubeconfig or the service account. Absent if that names none. */
  get certificateAuthority(): string | undefined {
    return this.#transport.certificateAuthority;
  }

  /** A client for one kind, with every verb. */
  client<T extends KubeObject>(kind: Kind<T>, context: ClientContext = {}): Client<T> {
    return new Client(this.#shared, kind, context);
  }

  /** A new informer, not yet started. In a program, inject `informer(Kind)` instead, which is shared. */
  informer<T extends KubeObject>(
    kind: Kind<T>,
    options: InformerOptions<Metadata<T>> & { metadataOnly: true },
  ): Informer<Metadata<T>>;
  informer<T extends KubeObject, View extends KubeObject = T>(
    kind: Kind<T>,
    options?: InformerOptions<T, View>,
  ): Informer<View>;
  informer(kind: Kind, options: InformerOptions<KubeObject> = {}): Informer<KubeObject> {
    const informer = new Informer<KubeObject>(this.#shared, kind, options);
    this.#shared.known.addCache(informer);
    return informer;
  }

  /** @internal The API server at `host:port`, or else the one that takes a new connection. The caller closes it. */
  apiServerAt(address: string | undefined): Cluster | undefined {
    const transport = this.#transport.to?.(address);
    const { clock, random, fieldManager } = this.#shared;
    return transport && new Cluster({ transport, clock, random, fieldManager });
  }

  /** Closes the transport. Stop the informers first. */
  close(): Promise<void> {
    return this.#transport.close();
  }
}
