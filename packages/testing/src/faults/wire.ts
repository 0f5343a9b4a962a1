import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';

export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

interface Line {
  readonly outer: Socket;
  readonly inner: Socket;
  frozen: boolean;
}

/** Relays bytes to a loopback port. It lies below TLS, so a frozen connection answers not even a PING. */
export class Wire {
  readonly server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  /** What becomes of new connections. */
  admits: 'flowing' | 'frozen' | 'none' = 'flowing';
  attempts = 0;
  readonly #port: number;
  readonly #lines = new Set<Line>();

  constructor(port: number) {
    this.#port = port;
  }

  get open(): number {
    return this.#lines.size;
  }

  freeze(): void {
    for (const line of this.#lines) {
      line.frozen = true;
      line.outer.unpipe(line.inner);
      line.inner.unpipe(line.outer);
    }
  }

  thaw(): void {
    for (const line of this.#lines) if (line.frozen) this.#flow(line);
  }

  reset(): void {
    for (const { outer, inner } of this.#lines) {
      // A socket that is already shutting down cannot be reset.
      if (outer.writable) outer.resetAndDestroy();
      else outer.destroy();
      inner.destroy();
    }
    this.#lines.clear();
  }

  #accept(outer: Socket): void {
    this.attempts++;
    outer.on('error', () => {});
    if (this.admits === 'none') return void outer.resetAndDestroy();
    const inner = connect({ host: '127.0.0.1', port: this.#port, noDelay: true }).on('error', () => {});
    const line = { outer, inner, frozen: true };
    this.#lines.add(line);
    outer.on('close', () => {
      this.#lines.delete(line);
      inner.destroy();
    });
    inner.on('close', () => line.frozen || outer.destroySoon());
    if (this.admits === 'flowing') this.#flow(line);
  }

  #flow(line: Line): void {
    line.frozen = false;
    if (line.inner.destroyed) line.outer.destroySoon();
    else line.outer.pipe(line.inner).pipe(line.outer);
  }
}
