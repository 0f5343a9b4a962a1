import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions, type SecureContext } from 'node:tls';
import { messageOf } from '../api/errors.js';
import { addressOf, type Endpoint } from '../kubeconfig/endpoint.js';
import { abortable } from '../time/abort.js';
import { closedFailure, codeOf, TransportFailure } from './failures.js';
import { httpTunnel, isHttpProxy, socksTunnel } from './proxies.js';
import { tlsOptions } from './server-name.js';
import type { Watchdog } from './watchdog.js';

type Track = <S extends Socket>(socket: S) => S;

/** Opens every socket of a transport, for undici and for `node:http2`, and can close them all. */
export class Dialer {
  readonly #sockets = new Set<Socket>();
  readonly #endpoint: Endpoint;
  readonly #watchdog: Watchdog;
  readonly #connectMs: number;
  #closed = false;

  constructor(endpoint: Endpoint, watchdog: Watchdog, connectMs: number) {
    this.#endpoint = endpoint;
    this.#watchdog = watchdog;
    this.#connectMs = connectMs;
  }

  /** Without a secure context the socket is plain TCP. Behind an HTTP proxy, it leads only to that proxy. */
  dial(secureContext: SecureContext | undefined, protocols: string[]): Promise<Socket> {
    return this.#withTimeout((track) => this.#open(track, secureContext, protocols));
  }

  /** An HTTP/1.1 connection that leads to the server itself, through any proxy. */
  dialServer(secureContext: SecureContext | undefined): Promise<Socket> {
    const { proxy, serverName, verify } = this.#endpoint;
    return this.#withTimeout(async (track) => {
      const socket = await this.#open(track, secureContext, ['http/1.1']);
      if (!isHttpProxy(proxy)) return socket;
      await httpTunnel(socket, proxy, this.#endpoint);
      return secureContext ? await secure(track, { ...tlsOptions(serverName, secureContext, verify), socket }) : socket;
    });
  }

  async #withTimeout(open: (track: Track) => Promise<Socket>): Promise<Socket> {
    if (this.#closed) throw closedFailure();
    const dialing = new AbortController();
    const timer = this.#watchdog.start(this.#connectMs, () => {
      const advice = 'Check the address, and your firewall, proxy or VPN.';
      dialing.abort(new TransportFailure(`connecting timed out after ${this.#connectMs / 1000} s. ${advice}`));
    });
    const layers: Socket[] = [];
    const track: Track = (socket) => {
      layers.push(socket);
      this.#sockets.add(socket);
      // The listener stays, so that an error is never unhandled while the socket changes hands.
      socket.on('error', () => {});
      return socket.once('close', () => {
        this.#sockets.delete(socket);
        // Deferred, so that a more specific error from the handshake or the proxy is reported if there is one.
        setImmediate(() => dialing.abort(new Error('closed while connecting')));
      });
    };
    try {
      return await abortable(open(track), dialing.signal);
    } catch (error) {
      for (const layer of layers.toReversed()) layer.destroy();
      throw this.#closed ? closedFailure() : error;
    } finally {
      timer.stop();
    }
  }

  close(): void {
    this.#closed = true;
    for (const socket of [...this.#sockets].toReversed()) socket.destroy();
  }

  async #open(track: Track, secureContext: SecureContext | undefined, ALPNProtocols: string[]): Promise<Socket> {
    const { proxy, serverName, verify } = this.#endpoint;
    const { host, port } = proxy ? addressOf(proxy) : this.#endpoint;
    const trusting = (name: string): ConnectionOptions => tlsOptions(name, secureContext, verify);
    let socket = track(connect({ host, port, noDelay: true }));
    try {
      await once(socket, 'connect');
      // kubectl holds a proxy to the cluster's TLS settings too.
      if (proxy?.protocol === 'https:') socket = await secure(track, { ...trusting(host), socket });
    } catch (error) {
      if (!proxy) throw error;
      const advice = 'Check "proxy-url" in the kubeconfig, or HTTPS_PROXY and NO_PROXY.';
      throw new TransportFailure(`connecting to the proxy failed (${codeOf(error) || messageOf(error)}). ${advice}`);
    }
    if (isHttpProxy(proxy)) return socket;
    if (proxy) await socksTunnel(socket, proxy, this.#endpoint);
    if (!secureContext) return socket;
    return secure(track, { ...trusting(serverName), socket, ALPNProtocols });
  }
}

async function secure(track: Track, options: ConnectionOptions): Promise<Socket> {
  if (options.socket?.destroyed) throw new Error('closed while connecting');
  const socket = track(connectTls(options));
  await once(socket, 'secureConnect');
  return socket;
}
