import { TLSSocket } from 'node:tls';
import type { Pool } from 'undici';
import type { Exchange, Network } from './exchange.js';
import { createPool, dispatch } from './http1.js';
import type { Certificates } from './identity.js';
import { Session } from './session.js';

// Beyond it requests wait their turn, so that a burst cannot use up file descriptors.
const MAX_REQUEST_CONNECTIONS = 128;

/**
 * The connections made with one set of certificates. Requests go over HTTP/1.1, which costs Node least. Watches share
 * HTTP/2 sessions, where a PING tells a quiet server from a lost one.
 */
export class Link {
  readonly tls: Certificates | undefined;
  readonly #network: Network;
  readonly #sessions = new Set<Session>();
  #requests: Pool | undefined;
  #requestedAt = 0;
  /** Set once the peer is known to lack HTTP/2. Each watch then holds a socket, so this pool has no limit. */
  #plainWatches: Pool | undefined;
  #dialing: Promise<void> | undefined;
  #waiting = 0;
  #retired = false;

  constructor(network: Network, tls: Certificates | undefined) {
    this.tls = tls;
    this.#network = network;
    if (!tls) this.#plainWatches = createPool(network, tls, null);
  }

  request(exchange: Exchange, path: string, headers: string[]): void {
    const now = this.#network.clock.monotonic();
    // undici drops idle sockets by its own timers, which run late after a pause and know nothing of our clock.
    if (!this.#requests || now - this.#requestedAt > this.#network.timeouts.idleMs) {
      this.#requests?.close(() => {});
      this.#requests = createPool(this.#network, this.tls, MAX_REQUEST_CONNECTIONS);
    }
    this.#requestedAt = now;
    dispatch(this.#requests, exchange, path, headers);
  }

  /** Never rejects: failures go to the exchange. */
  async watch(exchange: Exchange, path: string, headers: string[]): Promise<void> {
    this.#waiting++;
    try {
      while (!exchange.finished) {
        for (const session of this.#sessions) if (session.hasRoom) return session.send(exchange, path, headers);
        if (this.#plainWatches) {
          return dispatch(this.#plainWatches, exchange, shorten(path, this.#network.timeouts.silenceMs), headers);
        }
        await (this.#dialing ??= this.#dial().finally(() => (this.#dialing = undefined)));
      }
    } catch (error) {
      exchange.broke(error);
    } finally {
      if (--this.#waiting === 0) this.#tidy();
    }
  }

  /** Closes each connection once what it carries has ended. */
  retire(): void {
    this.#retired = true;
    if (this.#waiting === 0) this.#tidy();
  }

  /** Only while no watch waits for a connection: it might be about to use one of these. */
  #tidy(): void {
    for (const session of this.#sessions) session.closeIfUnused();
    if (this.#retired) for (const pool of [this.#requests, this.#plainWatches]) pool?.close(() => {});
  }

  async #dial(): Promise<void> {
    const socket = await this.#network.dialer.dial(this.tls?.context, ['h2', 'http/1.1']);
    if (!(socket instanceof TLSSocket) || socket.alpnProtocol !== 'h2') {
      socket.destroy();
      this.#plainWatches = createPool(this.#network, this.tls, null);
      return;
    }
    const session = new Session(this.#network, socket);
    socket.once('close', () => this.#sessions.delete(session));
    await session.ready;
    this.#sessions.add(session);
    // Dialing again at once would storm a server that is shutting down.
    if (!session.open) throw new Error('it turned the connection away');
  }
}

/** Without PING, the only sign of life that a quiet watch can give is to end. So it must end before it seems dead. */
function shorten(path: string, silenceMs: number): string {
  const limit = Math.max(1, Math.floor((silenceMs * 0.75) / 1000));
  const parameter = /(?<=[?&]timeoutSeconds=)\d*/;
  if (!parameter.test(path)) return `${path}${path.includes('?') ? '&' : '?'}timeoutSeconds=${limit}`;
  return path.replace(parameter, (seconds) => String(Math.min(Number(seconds) || limit, limit)));
}
