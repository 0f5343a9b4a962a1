import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '@keelson/kube';
import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import type { Host } from './host.js';
import { progressBar } from './progress.js';

export interface Checksum {
  readonly algorithm: 'sha256' | 'sha512';
  readonly digest: string;
}

/** Follows redirects, honours the usual proxy variables, and gives up on a connection that is silent for a minute. */
export class Downloader {
  readonly #host: Host;
  readonly #dispatcher: EnvHttpProxyAgent;

  constructor(host: Host) {
    const { env } = host;
    this.#host = host;
    this.#dispatcher = new EnvHttpProxyAgent({
      httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
      httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
      noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
      headersTimeout: 60_000,
      bodyTimeout: 60_000,
    });
  }

  text(url: string): Promise<string> {
    return this.#get(url, (response) => response.text());
  }

  /** Throws unless the content has this checksum. The file must then be discarded. */
  file(url: string, path: string, { algorithm, digest }: Checksum): Promise<void> {
    return this.#get(url, async ({ body, headers }) => {
      const hash = createHash(algorithm);
      const bar = progressBar(posix.basename(url), Number(headers.get('content-length')), this.#host.progress);
      async function* measured(): AsyncIterable<Uint8Array> {
        for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
          hash.update(chunk);
          bar.advance(chunk.length);
          yield chunk;
        }
      }
      await pipeline(measured, createWriteStream(path)).finally(() => bar.end());
      const actual = hash.digest('hex');
      if (actual !== digest.toLowerCase()) {
        throw new Error(`its ${algorithm} checksum is ${actual}, but the published one is ${digest.slice(0, 128)}`);
      }
    });
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #get<T>(url: string, read: (response: Response) => Promise<T>): Promise<T> {
    try {
      const response = await fetch(url, { dispatcher: this.#dispatcher });
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      return await read(response);
    } catch (error) {
      // fetch says only "fetch failed" or "terminated"; the reason is in the cause.
      const reason = error instanceof TypeError && error.cause ? error.cause : error;
      throw new Error(`downloading ${url} failed: ${messageOf(reason)}.`, { cause: error });
    }
  }
}
