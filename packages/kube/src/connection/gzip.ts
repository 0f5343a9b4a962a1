import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { createGunzip, gunzip } from 'node:zlib';
import type { ApiResponse } from '../transport.js';
import type { Endpoint } from './endpoint.js';
import { connectionError, Fault } from './failures.js';

type Chunks = AsyncIterable<Buffer>;

const OPTIONS = { chunkSize: 1 << 18 };

function damaged(endpoint: Endpoint): Error {
  const fault = new Fault('its gzip reply is damaged. Check any proxy on the way, or set "disable-compression".');
  return connectionError(fault, endpoint, true);
}

function withBody<Body>(response: ApiResponse<Body>, body: Body): ApiResponse<Body> {
  const { 'content-encoding': _encoding, 'content-length': _length, ...headers } = response.headers;
  return { status: response.status, headers, body };
}

export async function inflate(response: ApiResponse<Buffer>, endpoint: Endpoint): Promise<ApiResponse<Buffer>> {
  if (response.headers['content-encoding'] !== 'gzip') return response;
  try {
    return withBody(response, await promisify(gunzip)(response.body, OPTIONS));
  } catch {
    throw damaged(endpoint);
  }
}

export function inflateStream(response: ApiResponse<Chunks>, endpoint: Endpoint): ApiResponse<Chunks> {
  if (response.headers['content-encoding'] !== 'gzip') return response;
  async function* inflated(): Chunks {
    try {
      // A failure at either end destroys the stream, and so reaches its reader.
      yield* pipeline(response.body, createGunzip(OPTIONS), () => {});
    } catch (error) {
      throw error instanceof Error && 'code' in error && String(error.code).startsWith('Z_')
        ? damaged(endpoint)
        : error;
    } finally {
      // The pipeline would notice only at the next chunk.
      await response.body[Symbol.asyncIterator]().return?.();
    }
  }
  return withBody(response, inflated());
}
