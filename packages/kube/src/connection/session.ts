import { connect, constants, type ClientHttp2Session, type ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';
import type { Exchange, Network } from './exchange.js';
import { silenceFault } from './failures.js';
import { addHeader } from './receiver.js';
import type { Vigil } from './watchdog.js';

// client-go's windows. A stream's window bounds what a slow reader holds; the session's never stalls the others.
const STREAM_WINDOW_BYTES = 4 << 20;
const SESSION_WINDOW_BYTES = 1 << 30;
// Silence is measured in eighths: five pass before a probe, and three more before the session is dead.
const PROBE_AFTER = 5 / 8;

/** One HTTP/2 connection that carries watches. It probes its peer when they are all quiet, and ends with the last. */
export class Session {
  /** Resolves when the server's stream limit is known. */
  readonly ready: Promise<void>;
  readonly #network: Network;
  readonly #socket: Socket;
  readonly #session: ClientHttp2Session;
  readonly #exchanges = new Set<Exchange>();
  readonly #quiet: Vigil;
  #answerDue: Vigil | undefined;
  #failGreeting: ((cause: unknown) => void) | undefined;
  #limit = 0;

  constructor(network: Network, socket: Socket) {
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
      this.#failGreeting = reject;
      session.once('remoteSettings', () => {
        if (!session.destroyed) session.setLocalWindowSize(SESSION_WINDOW_BYTES);
        resolve();
      });
    });
    session.on('remoteSettings', ({ maxConcurrentStreams = Infinity }) => {
      this.#heard();
      this.#limit = Math.max(1, maxConcurrentStreams);
    });
    session.on('error', (error) => this.#destroy(error));
    socket.once('close', () => this.#destroy(new Error('closed by the other side')));

    const { connectMs, silenceMs } = network.timeouts;
    this.#answerDue = network.watchdog.watch(connectMs, () => this.#destroy(silenceFault(connectMs)));
    this.#quiet = network.watchdog.watch(silenceMs * PROBE_AFTER, () => this.#probe());
  }

  /** False once the server has sent GOAWAY. Streams that it accepted run on. */
  get open(): boolean {
    return !this.#session.closed && !this.#session.destroyed;
  }

  get hasRoom(): boolean {
    return this.#exchanges.size < this.#limit && this.open;
  }

  send(exchange: Exchange, path: string, list: readonly string[]): void {
    const { method, body } = exchange.request;
    const headers = { ':method': method, ':path': path };
    for (let index = 0; index < list.length; index += 2) addHeader(headers, list[index] ?? '', list[index + 1] ?? '');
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

  closeIfUnused(): void {
    if (this.#exchanges.size === 0) this.#destroy(undefined);
  }

  #follow(stream: ClientHttp2Stream, exchange: Exchange): void {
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
      if (this.#exchanges.delete(exchange)) this.closeIfUnused();
    });
  }

  #probe(): void {
    if (this.#answerDue) return;
    const { watchdog, timeouts } = this.#network;
    this.#answerDue = watchdog.watch(timeouts.silenceMs * (1 - PROBE_AFTER), () =>
      this.#destroy(silenceFault(timeouts.silenceMs)),
    );
    const answered = (error: Error | null): void => {
      if (!error) this.#heard();
    };
    // Node sends no PING after GOAWAY, but SETTINGS must be acknowledged too.
    if (this.open) this.#session.ping(answered);
    else if (!this.#session.destroyed) this.#session.settings({ enablePush: false }, answered);
  }

  #heard(): void {
    this.#quiet.heard();
    this.#answerDue?.stop();
    this.#answerDue = undefined;
  }

  #destroy(cause: unknown): void {
    this.#quiet.stop();
    this.#answerDue?.stop();
    const exchanges = [...this.#exchanges];
    this.#exchanges.clear();
    this.#session.destroy();
    // The session would wait for the peer to close its half, which a frozen peer never does.
    this.#socket.destroy();
    this.#failGreeting?.(cause);
    for (const exchange of exchanges) exchange.broke(cause);
  }
}
