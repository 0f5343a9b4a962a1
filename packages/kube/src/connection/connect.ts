import { systemClock } from '../time/clock.js';
import { ConnectionError } from '../api/errors.js';
import type { ApiRequest, ApiResponse, Transport } from '../client/transport.js';
import { abortable } from '../time/abort.js';
import { Credentials } from '../kubeconfig/credentials.js';
import { Dialer } from './dialer.js';
import { endpointOf } from '../kubeconfig/endpoint.js';
import { BufferedExchange, StreamedExchange, type TransportContext } from './exchange.js';
import { closedFailure, connectionError, isTlsFailure } from './failures.js';
import type { Identity, RequestHeaders } from '../kubeconfig/identity.js';
import { loadProfile } from '../kubeconfig/kubeconfig.js';
import { ConnectionPool } from './connection-pool.js';
import { defaultTimeouts, type ConnectOptions } from './options.js';
import { Watchdog } from './watchdog.js';

const TICKS_IN_SILENCE = 40;
/** A single API server may be down or behind a firewall, and whoever asks it has a caller waiting. */
const DIRECT_CONNECT_MS = 2000;

/**
 * Makes the transport to the cluster that kubectl would use. It reads the configuration at once, and throws a
 * `KeelsonError` if that is missing or bad. It opens no socket and runs no plugin before the first request.
 */
export function connect(options: ConnectOptions = {}): Transport {
  return createTransport(options, undefined);
}

function createTransport(options: ConnectOptions, address: string | undefined): Transport {
  const { clock = systemClock, env = process.env, userAgent = 'keelson' } = options;
  const timeouts = { ...defaultTimeouts, ...options.timeouts };
  const profile = loadProfile(options, env);
  const endpoint = endpointOf(profile.cluster, env, address);
  const watchdog = new Watchdog(clock, timeouts.silenceMs / TICKS_IN_SILENCE);
  const credentials = new Credentials(profile, {
    endpoint,
    clock,
    watchdog,
    timeouts,
    env,
    reloadProfile: () => loadProfile({ ...options, context: profile.context }, env),
  });
  const dialer = new Dialer(endpoint, watchdog, timeouts.connectMs);
  const context: TransportContext = { endpoint, clock, dialer, watchdog, timeouts, inFlight: new Set() };
  const direct = { ...options, context: profile.context, timeouts: { ...timeouts, connectMs: DIRECT_CONNECT_MS } };
  return new HttpTransport(context, credentials, userAgent, (other) => createTransport(direct, other));
}

class HttpTransport implements Transport {
  readonly server: string;
  readonly to: (address: string | undefined) => Transport;
  readonly #context: TransportContext;
  readonly #credentials: Credentials;
  readonly #userAgent: string;
  #pool: ConnectionPool | undefined;
  #closed = false;

  constructor(context: TransportContext, credentials: Credentials, userAgent: string, to: HttpTransport['to']) {
    this.to = to;
    this.server = context.endpoint.server;
    this.#context = context;
    this.#credentials = credentials;
    this.#userAgent = userAgent;
  }

  get certificateAuthority(): string | undefined {
    return this.#credentials.certificateAuthority;
  }

  request(request: ApiRequest): Promise<ApiResponse<Buffer>> {
    return this.#authenticated(request, (identity, path, headers) => {
      if (request.upgrade) return this.#upgrade(request, request.upgrade, identity, path, headers);
      if (this.#context.endpoint.gzip) headers['accept-encoding'] = 'gzip';
      const exchange = new BufferedExchange(this.#context, request);
      this.#poolFor(identity).request(exchange, path, headers);
      return exchange.response;
    });
  }

  watch(request: ApiRequest): Promise<ApiResponse<AsyncIterable<Buffer>>> {
    return this.#authenticated(request, (identity, path, headers) => {
      const exchange = new StreamedExchange(this.#context, request);
      void this.#poolFor(identity).watch(exchange, path, headers);
      return exchange.response;
    });
  }

  /** Requests and watches in flight fail with a `ConnectionError`. */
  close(): Promise<void> {
    this.#closed = true;
    this.#credentials.close();
    for (const exchange of this.#context.inFlight) exchange.fail(closedFailure());
    this.#pool?.retire();
    this.#pool = undefined;
    this.#context.dialer.close();
    return Promise.resolve();
  }

  /**
   * Sends with the current credentials. It reloads them and tries once more only when
   * the server has certainly not acted: it answered 401, or the handshake failed.
   */
  async #authenticated<Body>(
    request: ApiRequest,
    send: (identity: Identity, path: string, headers: RequestHeaders) => Promise<ApiResponse<Body>>,
  ): Promise<ApiResponse<Body>> {
    const path = this.#context.endpoint.prefix + request.path;
    for (let last = false; ; last = true) {
      this.#throwIfEnded(request);
      let identity = this.#credentials.current();
      if (identity instanceof Promise) {
        identity = await abortable(identity, request.signal);
        this.#throwIfEnded(request);
      }
      try {
        const response = await send(identity, path, this.#headers(request, identity));
        if (response.status !== 401 || last) return response;
        if (response.body instanceof StreamedExchange) void response.body.return();
        this.#credentials.refused(identity);
      } catch (error) {
        if (last || !(error instanceof ConnectionError) || !isTlsFailure(error.cause)) throw error;
        if (!this.#credentials.reloadCertificates(identity) || error.maybeSent) throw error;
      }
    }
  }

  async #upgrade(
    request: ApiRequest,
    upgrade: NonNullable<ApiRequest['upgrade']>,
    { tls }: Identity,
    path: string,
    headers: RequestHeaders,
  ): Promise<ApiResponse<Buffer>> {
    const { dialer, endpoint } = this.#context;
    const dialing = dialer.dialServer(tls?.context).catch((error: unknown) => {
      throw connectionError(error, endpoint, false);
    });
    try {
      const socket = await abortable(dialing, request.signal);
      request.beforeSend?.();
      return await abortable(upgrade({ socket, url: endpoint.origin + path, headers }), request.signal);
    } finally {
      dialing.then((socket) => socket.destroy()).catch(() => {});
    }
  }

  #throwIfEnded({ signal }: ApiRequest): void {
    signal?.throwIfAborted();
    if (this.#closed) throw connectionError(closedFailure(), this.#context.endpoint, false);
  }

  #headers(
    { accept = 'application/json', contentType, body, headers }: ApiRequest,
    identity: Identity,
  ): RequestHeaders {
    const all: RequestHeaders = { 'user-agent': this.#userAgent, accept, ...identity.headers, ...headers };
    if (body !== undefined) all['content-type'] = contentType ?? 'application/json';
    return all;
  }

  #poolFor({ tls }: Identity): ConnectionPool {
    if (!this.#pool || this.#pool.tls !== tls) {
      this.#pool?.retire();
      this.#pool = new ConnectionPool(this.#context, tls);
    }
    return this.#pool;
  }
}
