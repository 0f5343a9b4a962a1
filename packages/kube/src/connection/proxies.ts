import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import { Pool, ProxyAgent, type Dispatcher } from 'undici';
import { messageOf } from '../api/errors.js';
import { addressOf, type Address } from '../kubeconfig/endpoint.js';
import { TransportFailure } from './failures.js';

export const isHttpProxy = (proxy: URL | undefined): proxy is URL & { readonly protocol: 'http:' | 'https:' } =>
  !!proxy?.protocol.startsWith('http');

const loginFor = ({ username, password }: URL): string =>
  username && `Basic ${Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64')}`;

/** A pool whose connections are tunnels through an HTTP or HTTPS proxy. `options.connect` must reach that proxy. */
export function proxyAgent(proxy: URL, options: Pool.Options, tls: ConnectionOptions, connectMs: number): Dispatcher {
  // undici would send no login for a user without a password.
  return new ProxyAgent({
    ...options,
    uri: proxy.origin,
    token: loginFor(proxy),
    requestTls: { ...tls, timeout: connectMs },
    clientFactory: (origin) => new Pool(origin, { connect: options.connect, headersTimeout: connectMs }),
  });
}

/** Asks the HTTP proxy at the other end of the socket to carry it on to the target. */
export async function httpTunnel(socket: Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const path = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers = { host: path, ...(proxy.username && { 'proxy-authorization': loginFor(proxy) }) };
  const asked = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(asked, 'connect')) as [IncomingMessage];
  if (statusCode !== 200) throw new TransportFailure(`the proxy answered ${statusCode}. Check its URL and login.`);
}

/**
 * Asks the SOCKS proxy at the other end of the socket to carry it on to the target. undici's agent for that is
 * experimental, and sends an address as the TLS server name, which TLS forbids.
 */
export async function socksTunnel(socket: Socket, proxy: URL, { host, port }: Address): Promise<void> {
  const { SocksClient } = await import('socks');
  try {
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      destination: { host, port },
      proxy: { ...addressOf(proxy), type: 5, userId: unescape(proxy.username), password: unescape(proxy.password) },
    });
  } catch (error) {
    // The library's error carries the password, so it is not kept as a cause.
    throw new TransportFailure(
      `the proxy failed (${messageOf(error)}). Check its URL, and that it may reach the server.`,
    );
  }
  // The library starts the socket flowing in an immediate. Let that pass before another reader takes over.
  await new Promise((resolve) => setImmediate(resolve));
}
