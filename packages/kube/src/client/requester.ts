import { Subject } from 'rxjs';
import { backoff, sleep, type Clock, type Random } from '../time/clock.js';
import {
  ApiError,
  ConnectionError,
  describeOperation,
  isBlockedByBudget,
  responseError,
  type ApiOperation,
} from '../api/errors.js';
import { parseJson } from '../json/text.js';
import { TokenBucket } from '../time/token-bucket.js';
import type { ApiRequest, ApiResponse, Transport } from './transport.js';

/** The outcome of one request to the API server. A watch is reported when it opens. */
export interface RequestReport {
  readonly method: ApiRequest['method'];
  readonly operation: ApiOperation;
  /** Absent when no answer came. */
  readonly status: number | undefined;
  readonly durationMs: number;
  /** The server's `Warning` headers. */
  readonly warnings: string | string[] | undefined;
  /** The server's `Date` header. */
  readonly date?: string | string[] | undefined;
}

/** One try of a request. */
export interface OutgoingRequest {
  readonly request: ApiRequest;
  readonly operation: ApiOperation;
  readonly server: string;
  /** How many tries came before it. */
  readonly resends: number;
}

/** Wraps each try of a request, as a tracer does. It must call `send`, and may add headers to the request first. */
export interface RequestInterceptor {
  /** Is called around each request. */
  intercept(
    outgoing: OutgoingRequest,
    send: (request: ApiRequest) => Promise<ApiResponse<Buffer>>,
  ): Promise<ApiResponse<Buffer>>;
}

const MAX_TRIES = 4;
const MAX_RETRY_AFTER_MS = 60_000;

/**
 * A read can always be sent again. A write only after a 429, which the server sends before it does anything: after a
 * 5xx or a lost reply the write may have happened.
 */
function isRetriable({ method }: ApiRequest, error: unknown): boolean {
  if (isBlockedByBudget(error)) return false;
  if (error instanceof ApiError) return error.code === 429 || (method === 'GET' && error.code >= 500);
  return method === 'GET' && error instanceof ConnectionError && error.maybeSent;
}

/** The server's `Retry-After`, up to a minute. It is 0 if there was none. */
export function retryAfterMs(error: unknown): number {
  return error instanceof ApiError ? Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS) : 0;
}

export function parseReply(text: string, operation: ApiOperation): unknown {
  try {
    return parseJson(text);
  } catch {
    // The parser's own message quotes the text, which may hold a Secret.
    throw new ConnectionError(
      `Cannot ${describeOperation(operation)}: the reply is not JSON. Check the server URL and any proxy on the way.`,
      { maybeSent: true },
    );
  }
}

/** Sends requests through a transport: rate limit, safe retries, and typed errors for failures. */
export class Requester {
  readonly reports = new Subject<RequestReport>();
  readonly #transport: Transport;
  readonly clock: Clock;
  readonly #random: Random;
  readonly #limit: TokenBucket | undefined;

  constructor(transport: Transport, clock: Clock, random: Random, qps: number | undefined) {
    this.#transport = transport;
    this.clock = clock;
    this.#random = random;
    this.#limit = qps ? new TokenBucket(clock, qps, Math.max(1, qps * 2)) : undefined;
  }

  async send(request: ApiRequest, operation: ApiOperation, interceptor?: RequestInterceptor): Promise<Buffer> {
    const transport = this.#transport;
    for (let tries = 1; ; tries++) {
      // Leases skip the limit: a busy queue must not cost a replica its leadership.
      const wait = operation.kind?.plural === 'leases' ? 0 : this.#limit?.reserve();
      if (wait) await sleep(this.clock, wait, request.signal);
      try {
        const outgoing = { request, operation, server: transport.server, resends: tries - 1 };
        const reply = interceptor?.intercept(outgoing, (changed) => transport.request(changed));
        const response = await this.#reported(request, operation, reply ?? transport.request(request));
        if (response.status < 300) return response.body;
        throw responseError(response, operation, this.clock.now());
      } catch (error) {
        if (tries === MAX_TRIES || !isRetriable(request, error)) throw error;
        await sleep(this.clock, retryAfterMs(error) + backoff(tries, 200, 2000, this.#random), request.signal);
      }
    }
  }

  /** Sends a request once, and returns the response whatever its status. */
  probe(request: ApiRequest, operation: ApiOperation): Promise<ApiResponse<Buffer>> {
    return this.#reported(request, operation, this.#transport.request(request));
  }

  /** Opens a watch. It is not retried here, since the reflector has its own back-off. */
  async watch(request: ApiRequest, operation: ApiOperation): Promise<AsyncIterable<Buffer>> {
    const response = await this.#reported(request, operation, this.#transport.watch(request));
    if (response.status < 300) return response.body;
    const chunks: Buffer[] = [];
    for await (const chunk of response.body) chunks.push(chunk);
    throw responseError({ ...response, body: Buffer.concat(chunks) }, operation, this.clock.now());
  }

  #reported<R extends ApiResponse<unknown>>(
    { method }: ApiRequest,
    operation: ApiOperation,
    reply: Promise<R>,
  ): Promise<R> {
    if (!this.reports.observed) return reply;
    const started = this.clock.monotonic();
    const report = (response?: R): void => {
      const durationMs = this.clock.monotonic() - started;
      this.reports.next({
        method,
        operation,
        status: response?.status,
        durationMs,
        warnings: response?.headers['warning'],
        date: response?.headers['date'],
      });
    };
    reply.then(report, (error: unknown) => error instanceof ConnectionError && report());
    return reply;
  }
}
