import { mkdtemp, rm } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createSecureServer } from 'node:http2';
import { Agent, createServer } from 'node:https';
import type { Server, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KeelsonError } from '@keelson/kube';
import { writeKubeconfig } from '../control-plane/kubeconfig.js';
import { loopbackCertificate } from './certificate.js';
import { matches, type ProxiedRequest, type ProxyFault, type RequestMatch } from './fault.js';
import { forward } from './forward.js';
import { listenOnLoopback, TcpRelay } from './tcp-relay.js';

/** The options of `startFaultProxy`. */
export interface FaultProxyOptions {
  /** With `false` the proxy offers only HTTP/1.1, as some load balancers do. */
  readonly http2?: boolean;
}

/** A proxy in front of an API server that delays, changes and breaks requests on demand. */
export interface FaultProxy {
  /** The path of a kubeconfig that leads through the proxy, with the target's token. */
  readonly kubeconfig: string;
  readonly server: string;
  /** The proxy's own certificate, in PEM. */
  readonly ca: string;
  /** Every request so far, in order of arrival. */
  readonly requests: readonly ProxiedRequest[];
  /** How many connections are open, and how many were ever tried. */
  readonly connections: { readonly open: number; readonly attempts: number };
  /** Does something to the next matching request, and resolves when that arrives. The oldest matching rule wins. */
  once(match: RequestMatch, fault: ProxyFault): Promise<ProxiedRequest>;
  /** Does something to each matching request that no `once` takes, until `heal`. */
  always(match: RequestMatch, fault: ProxyFault): void;
  /** Open connections stay open and carry nothing, until `heal`. New ones work, unless they are to freeze too. */
  freeze(options?: { readonly newConnections?: boolean }): void;
  /** Resets every open connection. */
  reset(): void;
  /** Resets every open connection, and each new one before its handshake, until `heal`. */
  refuse(): void;
  /** Forgets all rules, admits connections, and lets frozen ones go on where they were. */
  heal(): void;
  /** Safe to call again. */
  stop(): Promise<void>;
}

interface Rule {
  readonly match: RequestMatch;
  readonly fault: ProxyFault;
  readonly used?: (request: ProxiedRequest) => void;
}

function describe({ method = 'GET', url = '/', httpVersionMajor }: IncomingMessage): ProxiedRequest {
  const [path = ''] = url.split('?', 1);
  const query = Object.fromEntries(new URLSearchParams(url.slice(path.length)));
  const watch = query['watch'] === 'true' || query['watch'] === '1';
  return { method, path, query, watch, protocol: httpVersionMajor === 2 ? 'h2' : 'http/1.1' };
}

function checked(rule: Rule): Rule {
  const { chunkBytes = 1 } = rule.fault;
  if (Number.isInteger(chunkBytes) && chunkBytes > 0) return rule;
  throw new KeelsonError(`chunkBytes must be a whole number above 0, not ${chunkBytes}.`);
}

/**
 * Puts a proxy on loopback before an API server, such as a `ControlPlane`. It passes everything on until told otherwise.
 * It ends TLS, so bearer tokens get through and client certificates do not.
 *
 * @example
 * ```ts
 * const proxy = await startFaultProxy(plane);
 * const running = await start(app, { kubeconfig: proxy.kubeconfig, local: true });
 * await proxy.once({ method: 'PATCH', path: '/deployments/' }, { reset: 'before-reply' });
 * ```
 */
export async function startFaultProxy(
  target: { readonly server: string; readonly ca: string; readonly token: string },
  { http2 = true }: FaultProxyOptions = {},
): Promise<FaultProxy> {
  const upstream = { url: new URL(target.server), agent: new Agent({ ca: target.ca, keepAlive: true }) };
  const requests: ProxiedRequest[] = [];
  const sockets = new Map<number | undefined, Socket>();
  const rules = new Set<Rule>();

  const faultFor = (request: ProxiedRequest): ProxyFault => {
    const fitting = [...rules].filter(({ match }) => matches(match, request));
    const rule = fitting.find(({ used }) => used) ?? fitting[0];
    if (rule?.used && rules.delete(rule)) rule.used(request);
    return rule?.fault ?? {};
  };
  const handle = (incoming: IncomingMessage, outgoing: ServerResponse): void => {
    const request = describe(incoming);
    requests.push(request);
    const socket = sockets.get(incoming.socket.remotePort);
    const gone = new AbortController();
    outgoing.on('close', () => gone.abort());
    void forward(upstream, { incoming, outgoing, watch: request.watch, signal: gone.signal }, faultFor(request))
      // A server that is away looks as it would without the proxy: the connection breaks.
      .catch(() => gone.signal.aborted)
      .then((keep) => keep || socket?.destroy());
  };

  const pem = await loopbackCertificate();
  const terminator: Server = http2
    ? createSecureServer({ ...pem, allowHTTP1: true, maxSessionMemory: 1024, noDelay: true })
    : createServer({ ...pem, keepAliveTimeout: 0 });
  terminator.on('request', handle).prependListener('secureConnection', (socket: Socket) => {
    const port = socket.remotePort;
    sockets.set(
      port,
      socket.on('close', () => sockets.get(port) === socket && sockets.delete(port)),
    );
  });
  const relay = new TcpRelay(await listenOnLoopback(terminator));
  const server = `https://127.0.0.1:${await listenOnLoopback(relay.server)}`;
  const folder = await mkdtemp(join(tmpdir(), 'keelson-proxy-'));

  return {
    kubeconfig: await writeKubeconfig(folder, { server, ca: pem.cert, token: target.token }),
    server,
    ca: pem.cert,
    requests,
    get connections() {
      return { open: relay.open, attempts: relay.attempts };
    },
    once(match, fault) {
      const rule = checked({ match, fault });
      return new Promise((used) => rules.add({ ...rule, used }));
    },
    always: (match, fault) => void rules.add(checked({ match, fault })),
    freeze({ newConnections = false } = {}) {
      relay.admits = newConnections ? 'frozen' : 'flowing';
      relay.freeze();
    },
    reset: () => relay.reset(),
    refuse() {
      relay.admits = 'none';
      relay.reset();
    },
    heal() {
      rules.clear();
      relay.admits = 'flowing';
      relay.thaw();
    },
    async stop() {
      relay.server.close();
      terminator.close();
      relay.reset();
      for (const socket of sockets.values()) socket.destroy();
      upstream.agent.destroy();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
