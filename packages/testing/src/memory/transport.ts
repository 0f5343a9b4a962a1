import { abortable, ConnectionError, type ApiRequest, type ApiResponse, type Transport } from '@keelson/kube';
import { parseRequest } from './route.js';
import type { MemoryEvent, MemoryReply, MemoryRequest, MemoryWatch, WatchSink } from './types.js';

const HEADERS = { 'content-type': 'application/json' };

export const encodeEvent = (event: MemoryEvent): Buffer => Buffer.from(`${JSON.stringify(event)}\n`);

export function encodeReply({ status, body }: MemoryReply): ApiResponse<Buffer> {
  return { status, headers: HEADERS, body: Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body)) };
}

/** It is opened as a watch is, and ends once it has given what there is. */
export const isFollowedLog = (request: MemoryRequest): boolean => parseRequest(request)?.subresource === 'log';

export function streamed(response: ApiResponse<Buffer>): ApiResponse<AsyncIterable<Buffer>> {
  async function* whole(): AsyncIterable<Buffer> {
    yield response.body;
  }
  return { ...response, body: whole() };
}

interface Backend {
  handle(request: MemoryRequest): Promise<MemoryReply>;
  watch(request: MemoryRequest, sink: WatchSink): MemoryWatch;
}

const closedError = (maybeSent: boolean): Error => new ConnectionError('The connection was closed.', { maybeSent });

/** One client's connection. Closing it leaves the server and other connections as they are. */
export class MemoryTransport implements Transport {
  readonly server = 'memory';
  readonly #backend: Backend;
  readonly #watches = new Set<(error: unknown) => void>();
  #closed = false;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  async request(request: ApiRequest): Promise<ApiResponse<Buffer>> {
    await this.#depart(request);
    const reply = this.#backend.handle(request);
    return encodeReply(await (request.signal ? abortable(reply, request.signal) : reply));
  }

  async watch(request: ApiRequest): Promise<ApiResponse<AsyncIterable<Buffer>>> {
    if (isFollowedLog(request)) return streamed(await this.request(request));
    await this.#depart(request);
    const { signal } = request;
    const chunks: Buffer[] = [];
    let outcome: 'ended' | { error: unknown } | undefined;
    let wake: (() => void) | undefined;
    const watch = this.#backend.watch(request, {
      event: (event) => {
        chunks.push(encodeEvent(event));
        wake?.();
      },
      end: () => {
        outcome ??= 'ended';
        wake?.();
      },
    });
    if (watch.status !== 200) {
      chunks.push(encodeReply(watch).body);
      outcome = 'ended';
    }
    const stop = (error?: unknown): void => {
      outcome = { error };
      watch.close();
      signal?.removeEventListener('abort', abort);
      this.#watches.delete(stop);
      wake?.();
    };
    const abort = (): void => stop(signal?.reason);
    signal?.addEventListener('abort', abort);
    this.#watches.add(stop);
    async function* read(): AsyncGenerator<Buffer> {
      try {
        for (;;) {
          if (typeof outcome === 'object') throw outcome.error;
          if (chunks.length > 0) yield Buffer.concat(chunks.splice(0));
          else if (outcome) return;
          else await new Promise<void>((resolve) => (wake = resolve));
        }
      } finally {
        stop();
      }
    }
    return { status: watch.status, headers: HEADERS, body: read() };
  }

  close(): Promise<void> {
    this.#closed = true;
    for (const stop of this.#watches) stop(closedError(true));
    return Promise.resolve();
  }

  /** As on a network, nothing has happened yet when the call returns. */
  async #depart({ signal, beforeSend }: ApiRequest): Promise<void> {
    await Promise.resolve();
    signal?.throwIfAborted();
    if (this.#closed) throw closedError(false);
    beforeSend?.();
  }
}
