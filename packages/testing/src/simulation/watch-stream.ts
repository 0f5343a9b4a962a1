import { encodeEvent, type MemoryEvent, type WatchSink } from '../memory/index.js';
import type { SimulatedProcess, SimulationContext } from './context.js';

const EXPIRED = Buffer.from(
  `${JSON.stringify({
    type: 'ERROR',
    object: {
      apiVersion: 'v1',
      kind: 'Status',
      status: 'Failure',
      code: 410,
      reason: 'Expired',
      message: 'too old resource version',
    },
  })}\n`,
);
const END = { done: true, value: undefined } as const;

type Next = IteratorResult<Buffer, undefined>;

/** The body of one watch. Each event reaches the reader as a step of its own, so each informer lags by itself. */
export class WatchStream implements WatchSink, AsyncIterableIterator<Buffer> {
  readonly #context: SimulationContext;
  readonly #peer: SimulatedProcess;
  /** The resource, if faults may be injected into its watch. */
  readonly #subject: string | undefined;
  #queue: Next[] = [];
  #reader: { resolve(next: Next): void; reject(reason: unknown): void } | undefined;
  #close: (() => void) | undefined;
  #signal: AbortSignal | undefined;
  #holds = 0;
  #scheduled = false;
  #expired = false;

  constructor(context: SimulationContext, peer: SimulatedProcess, subject: string | undefined) {
    this.#context = context;
    this.#peer = peer;
    this.#subject = subject;
  }

  /** What the server sent while it opened the watch arrives in one piece. */
  opened(close: () => void, signal: AbortSignal | undefined): void {
    const first = this.#queue.flatMap(({ value }) => (value ? [value] : []));
    const rest = this.#queue.filter(({ done }) => done);
    this.#queue = first.length > 0 ? [{ value: Buffer.concat(first) }, ...rest] : rest;
    this.#close = (): void => {
      this.#peer.watches.delete(this);
      close();
    };
    this.#signal = signal;
    if (this.#subject) this.#peer.watches.add(this);
    if (signal?.aborted) this.#close();
    signal?.addEventListener('abort', this.#abort);
  }

  event(event: MemoryEvent): void {
    if (this.#peer.dead) return this.#close?.();
    if (this.#close && this.#subject) this.#disturb();
    if (!this.#expired) this.#push({ value: encodeEvent(event) });
  }

  end(): void {
    this.#push(END);
  }

  /** Delivers nothing until the returned function is called. */
  hold(): () => void {
    this.#holds++;
    return () => {
      this.#holds--;
      this.#schedule();
    };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Next> {
    return new Promise((resolve, reject) => {
      this.#signal?.throwIfAborted();
      this.#reader = { resolve, reject };
      this.#schedule();
    });
  }

  return(): Promise<Next> {
    this.#close?.();
    this.#signal?.removeEventListener('abort', this.#abort);
    return Promise.resolve(END);
  }

  readonly #abort = (): void => {
    this.#close?.();
    this.#reader?.reject(this.#signal?.reason);
    this.#reader = undefined;
  };

  #disturb(): void {
    const { injector, timeline } = this.#context;
    const fault = injector.faultAt('event');
    if (!fault) return;
    const watch = `${this.#peer.name}'s watch of ${this.#subject}`;
    const lags = fault.kind === 'lag';
    injector.recordFired(fault, `${watch} ${lags ? 'falls behind' : 'loses its events'}`);
    const release = lags ? this.hold() : undefined;
    if (!lags) {
      this.#expired = true;
      this.#close?.();
    }
    injector.keepActive(fault.duration, () => {
      timeline.add('', `${watch} ${lags ? 'goes on' : 'has to list again'}`);
      if (release) release();
      else this.#push({ value: EXPIRED });
    });
  }

  #push(next: Next): void {
    this.#queue.push(next);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled || this.#holds > 0 || !this.#reader || this.#queue.length === 0) return;
    this.#scheduled = true;
    this.#peer.deliver(() => {
      this.#scheduled = false;
      if (this.#holds > 0) return;
      const [reader, next] = [this.#reader, this.#queue.shift()];
      this.#reader = undefined;
      if (next) reader?.resolve(next);
    });
  }
}
