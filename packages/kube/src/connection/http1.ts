import type { Dispatcher, Pool } from 'undici';
// undici's index takes three times as long to load, and installs a dispatcher for the whole process's `fetch`.
// @ts-expect-error Only the index has types.
import UntypedPool from 'undici/lib/dispatcher/pool.js';
import type { Exchange, Network } from './exchange.js';
import type { Certificates } from './identity.js';
import { addHeader } from './receiver.js';

/** A keep-alive pool that carries one request at a time on each of up to `connections` sockets. */
export function createPool(network: Network, tls: Certificates | undefined, connections: number | null): Pool {
  const { endpoint, dialer, timeouts } = network;
  return new (UntypedPool as typeof Pool)(endpoint.origin, {
    connections,
    keepAliveTimeout: timeouts.idleMs,
    keepAliveMaxTimeout: timeouts.idleMs,
    // Exchanges keep these deadlines.
    headersTimeout: 0,
    bodyTimeout: 0,
    connect: (_, callback) => {
      dialer.dial(tls?.context, ['http/1.1']).then(
        (socket) => callback(null, socket),
        (error: Error) => callback(error, null),
      );
    },
  });
}

export function dispatch(pool: Pool, exchange: Exchange, path: string, headers: string[]): void {
  const { method, body } = exchange.request;
  // Unless `reset` is false, undici closes the socket after a DELETE with a body, and ours carry DeleteOptions.
  pool.dispatch({ method, path, headers, body: body ?? null, idempotent: false, reset: false }, new Handler(exchange));
}

/** These are the callbacks that undici 7 uses inside. It serves its newer ones through an adapter for each request. */
class Handler implements Dispatcher.DispatchHandler {
  readonly #exchange: Exchange;

  constructor(exchange: Exchange) {
    this.#exchange = exchange;
  }

  /** undici calls it just before it writes, and would again if it ever sent a request anew. */
  onConnect(abort: () => void): void {
    // Throwing drops the request and keeps the socket, where `abort` would close it.
    if (!this.#exchange.depart(abort)) throw new Error('The request was withdrawn.');
  }

  onHeaders(status: number, raw: Buffer[], resume: () => void): boolean {
    if (status < 200) return true;
    const headers: Record<string, string | string[]> = {};
    for (let index = 0; index < raw.length; index += 2) {
      const name = raw[index]?.toString('latin1').toLowerCase() ?? '';
      addHeader(headers, name, raw[index + 1]?.toString('latin1') ?? '');
    }
    this.#exchange.start(status, headers, resume);
    return true;
  }

  onData(chunk: Buffer): boolean {
    return this.#exchange.data(chunk);
  }

  onComplete(): void {
    this.#exchange.end();
  }

  onError(error: Error): void {
    this.#exchange.broke(error);
  }
}
