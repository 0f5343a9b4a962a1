import type { ApiResponse, Transport } from '@keelson/kube';
import { hashOf } from '../deployments.js';

const PAGE_OBJECTS = 500;

/** Turns the real server's copies of `deployment(0)`, `deployment(1)`, … into as many different objects as needed. */
function variantOf(samples: readonly string[], index: number, version: number): string {
  const sample = index % samples.length;
  return (samples[sample] ?? '')
    .replaceAll(`service-${sample}`, `service-${index}`)
    .replace(/(?<="uid":")\w{8}/, hashOf(`${index}`, 8))
    .replace(/(?<="checksum":")\w+/, hashOf(`${index}`, 32))
    .replace(/(?<="resourceVersion":")\d+/, `${version + index}`);
}

/** The pages of a list. Lists of different `version` differ in every object. */
export function pagesOf(samples: readonly string[], count: number, version: number): Buffer[] {
  return Array.from({ length: count / PAGE_OBJECTS }, (_, page) => {
    const first = page * PAGE_OBJECTS;
    const items = Array.from({ length: PAGE_OBJECTS }, (_item, offset) => variantOf(samples, first + offset, version));
    const metadata = {
      resourceVersion: `${version + count}`,
      continue: first + PAGE_OBJECTS < count ? `${page + 1}` : '',
    };
    return Buffer.from(`{"metadata":${JSON.stringify(metadata)},"items":[${items.join(',')}]}`);
  });
}

const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };

/** Serves ready-made pages with no delay, which is the hardest case for the event loop. It cannot stream a list. */
export class Replay implements Transport {
  readonly server = 'replay';
  #pages: readonly Buffer[];
  #expire: (() => void) | undefined;

  constructor(pages: readonly Buffer[]) {
    this.#pages = pages;
  }

  /** Ends the watch with 410 Gone, so that its informer must list these pages. */
  replace(pages: readonly Buffer[]): void {
    this.#pages = pages;
    this.#expire?.();
  }

  request({ path }: { path: string }): Promise<ApiResponse<Buffer>> {
    const body = this.#pages[Number(/continue=(\d+)/.exec(path)?.[1] ?? 0)] ?? Buffer.alloc(0);
    return Promise.resolve({ status: 200, headers: {}, body });
  }

  watch({ path, signal }: Parameters<Transport['watch']>[0]): Promise<ApiResponse<AsyncIterable<Buffer>>> {
    const streaming = path.includes('sendInitialEvents');
    const expired = new Promise<void>((resolve) => {
      this.#expire = resolve;
      signal?.addEventListener('abort', () => resolve());
    });
    async function* events(): AsyncGenerator<Buffer> {
      if (streaming) return;
      await expired;
      yield Buffer.from(`${JSON.stringify(EXPIRED)}\n`);
    }
    return Promise.resolve({ status: streaming ? 400 : 200, headers: {}, body: events() });
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
