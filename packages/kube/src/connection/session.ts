import { connect, constants, type ClientHttp2Session, type ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type { Exchange, Network } from './exchange.js';
import { silenceFault } from './failures.js';
import type { Vigil } from './watchdog.js';

// client-go's windows. A stream's window bounds what a slow reader holds; the session's never stalls the others.
const STREAM_WINDOW_BYTES = 4 << 20;
const SESSION_WINDOW_BYTES = 1 << 30;
// Silence is measured in eighths: five pass before a probe, and three more before the session is dead.
const PROBE_AFTER = 5 / 8;

/** One HTTP/2 connection that carries watches, and probes its peer when they are all quiet. */
export class Session {
  /** Resolves when the server's stream limit is known. */
  readonly ready: Promise<void>;
  readonly #network: Network;
  readonly #socket: Socket;
  readonly #session: ClientHttp2Session;
  readonly #exchanges = new Set<Exchange>();
  #limit = 0;
  #retired = false;
  #quiet: Vigil | undefined;
  #probe: Vigil | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(network: Network, socket: Socket, onClose: () => void) {
    this.#network = network;
    this.#socket = socket;
    const session = connect(network.endpoint.origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES },
      // In megabytes. Past it Node refuses new streams, and the windows bound memory already.
      maxSessionMemory: 4096,
    });
    this.#session = session;
    this.ready = new Promise((resolve, reject) => {
      const { connectMs } = network.timeouts;
      const greeting = network.watchdog.watch(connectMs, () => fail(silenceFault(connectMs)));
      const fail = (error: unknown): void => {
        greeting.stop();
        reject(error);
        this.#destroy(error);
        onClose();
      };
      session.on('remoteSettings', ({ maxConcurrentStreams = Infinity }) => {
        this.#limit = Math.max(1, maxConcurrentStreams);
      });
      session.once('remoteSettings', () => {
        greeting.stop();
        if (!session.destroyed) session.setLocalWindowSize(SESSION_WINDOW_BYTES);
        this.#rest();
        resolve();
      });
      session.on('error', fail);
      // After GOAWAY the session waits for the peer to close its half, which a frozen peer never does.
      socket.once('finish', () => socket.destroy());
      socket.once('close', () => fail(new Error('closed by the other side')));
    });
  }

  /** False once the server has sent GOAWAY. Streams that it accepted run on. */
  get open(): boolean {
    return !this.#retired && !this.#session.closed && !this.#session.destroyed;
  }

  get hasRoom(): boolean {
    return this.#exchanges.size < this.#limit && this.open;
  }

  send(exchange: Exchange, path: string, list: readonly string[]): void {
    const { method, body } = exchange.request;
    const headers: Record<string, string | string[]> = { ':method': method, ':path': path };
    for (let index = 0; index < list.length; index += 2) {
      const [name = '', value = ''] = list.slice(index, index + 2);
      headers[name] = name in headers ? [headers[name] ?? [], value].flat() : value;
    }
    let stream: ClientHttp2Stream | undefined;
    const cancel = (): void => {
      stream?.close(constants.NGHTTP2_CANCEL);
      // A stream with unread data would never close.
      stream?.resume();
    };
    if (!exchange.depart(cancel)) return;
    try {
      stream = this.#session.request(headers, { endStream: body === undefined });
    } catch (error) {
      return exchange.broke(error);
    }
    if (body !== undefined) stream.end(body);
    this.#follow(stream, exchange);
  }

  /** Takes no more watches, and closes after the last. */
  retire(): void {
    this.#retired = true;
    if (this.#exchanges.size === 0) this.#destroy(undefined);
  }

  #follow(stream: ClientHttp2Stream, exchange: Exchange): void {
    if (this.#exchanges.size === 0) this.#wake();
    this.#exchanges.add(exchange);
    let answered = false;
    stream.on('response', ({ ':status': status = 0, ...headers }) => {
      answered = true;
      this.#heard();
      exchange.allowSilence();
      exchange.start(status, headers, () => stream.resume());
    });
    stream.on('data', (chunk: Buffer) => {
      this.#heard();
      if (!exchange.data(chunk)) stream.pause();
    });
    stream.on('end', () => {
      // Node also ends a stream that was reset, or whose connection is gone.
      if (answered && !stream.rstCode && !stream.destroyed) exchange.end();
    });
    stream.on('error', (error) => exchange.broke(error));
    stream.on('close', () => {
      if (!exchange.finished) exchange.broke(new Error('the stream was cut off'));
      if (this.#exchanges.delete(exchange) && this.#exchanges.size === 0) this.#rest();
    });
  }

  #wake(): void {
    clearTimeout(this.#idle);
    this.#session.ref();
    const { watchdog, timeouts } = this.#network;
    this.#quiet = watchdog.watch(timeouts.silenceMs * PROBE_AFTER, () => {
      if (this.#probe || this.#session.destroyed) return;
      this.#probe = watchdog.watch(timeouts.silenceMs * (1 - PROBE_AFTER), () =>
        this.#destroy(silenceFault(timeouts.silenceMs)),
      );
      const answered = (error: Error | null): void => {
        if (!error) this.#heard();
      };
      // Node sends no PING after GOAWAY, but SETTINGS must be acknowledged too.
      if (this.#session.closed) this.#session.settings({ enablePush: false }, answered);
      else this.#session.ping(answered);
    });
  }

  #heard(): void {
    this.#quiet?.heard();
    this.#probe?.stop();
    this.#probe = undefined;
  }

  #rest(): void {
    if (!this.open) return this.#destroy(undefined);
    this.#heard();
    this.#quiet?.stop();
    this.#session.unref();
    this.#idle = setTimeout(() => this.retire(), this.#network.timeouts.idleMs).unref();
  }

  #destroy(cause: unknown): void {
    this.#heard();
    this.#quiet?.stop();
    clearTimeout(this.#idle);
    const exchanges = [...this.#exchanges];
    this.#exchanges.clear();
    this.#session.destroy();
    this.#socket.destroy();
    for (const exchange of exchanges) exchange.broke(cause);
  }
}
