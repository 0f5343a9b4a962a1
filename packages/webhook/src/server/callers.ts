import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';

/** Knows which connections showed a client certificate from a trusted CA. */
export class Callers {
  /** In PEM. Without any, every caller is accepted. */
  authorities: string | undefined;
  readonly #verified = new WeakMap<Socket, string | undefined>();

  connected(socket: TLSSocket): void {
    // Node calls a resumed TLS 1.3 session authorized even if it never had a certificate.
    if (socket.authorized && socket.getPeerX509Certificate()) this.#verified.set(socket, this.authorities);
  }

  accepts(socket: Socket): boolean {
    return this.authorities === undefined || this.#verified.has(socket);
  }

  /** The connection was verified by CAs that have changed since, so the caller should make a new one. */
  isOutdated(socket: Socket): boolean {
    return this.#verified.has(socket) && this.#verified.get(socket) !== this.authorities;
  }
}
