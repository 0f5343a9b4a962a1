import type { Socket } from 'node:net';
import { KeelsonError } from '../api/errors.js';

/** One HTTP request to the API server. */
export interface ApiRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Starts at `/api` or `/apis`, and includes the query. */
  readonly path: string;
  readonly accept?: string | undefined;
  readonly contentType?: string | undefined;
  readonly body?: string | undefined;
  /** Further headers, such as `traceparent`. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** @internal A transport may reject with a `ReplyTooLargeError` if the decompressed reply is larger. */
  readonly maxReplyBytes?: number | undefined;
  /** On abort, the call or its stream rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  /**
   * Called at the last moment before the request goes on the wire: after any wait for credentials or a connection.
   * If it throws, nothing is sent and the call rejects with that error.
   */
  readonly beforeSend?: (() => void) | undefined;
  /**
   * @internal For a request that a real server answers over a WebSocket. A transport to one opens a connection, and
   * leaves the exchange to this function. A server in memory answers the request as it does any other.
   */
  readonly upgrade?: ((connection: OpenConnection) => Promise<ApiResponse<Buffer>>) | undefined;
}

/** @internal A connection to the API server on which nothing has been sent, and what to send first. */
export interface OpenConnection {
  readonly socket: Socket;
  readonly url: string;
  readonly headers: Readonly<Record<string, string | string[]>>;
}

/** The API server's answer, whatever its status. */
export interface ApiResponse<Body> {
  readonly status: number;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly body: Body;
}

/**
 * Carries requests to one API server, with its credentials. Everything above it is free of I/O, so a test can put
 * anything here.
 *
 * Every HTTP status is an answer. When there is no answer, a transport throws a `ConnectionError`, and never sends a
 * write again by itself.
 */
export interface Transport {
  /** The server's URL, for messages. */
  readonly server: string;
  /** The certificates, in PEM, that the server's own is checked against, unless they are the system's. */
  readonly certificateAuthority?: string | undefined;
  /** Sends one request and reads the whole answer. */
  request(request: ApiRequest): Promise<ApiResponse<Buffer>>;
  /**
   * Opens a watch. The body ends when the server ends it, and throws when the connection breaks or goes silent.
   * Leaving the iteration closes it. A transport may shorten the path's `timeoutSeconds`.
   */
  watch(request: ApiRequest): Promise<ApiResponse<AsyncIterable<Buffer>>>;
  /** @internal A new connection with the same credentials: to `host:port`, one of the API servers, or else to `server`. */
  to?(address: string | undefined): Transport;
  /** Closes all connections, and fails the requests that are under way. */
  close(): Promise<void>;
}

/** A transport has dropped a reply that is larger than its request's `maxReplyBytes`. */
export class ReplyTooLargeError extends KeelsonError {
  override readonly name = 'ReplyTooLargeError';

  constructor(maxBytes: number) {
    super(`The API server's reply is larger than ${maxBytes} bytes. Ask for less at once.`);
  }
}
