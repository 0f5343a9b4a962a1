import type { IncomingMessage, ServerResponse } from 'node:http';
import { KeelsonError } from '@keelson/kube';

/** An object and its old version, each of up to 3 MiB, with room to spare. */
const MOST_BYTES = 8 * 1024 * 1024;

/** The caller's mistake. */
export class BadRequest extends KeelsonError {
  override readonly name = 'BadRequest';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const tooLarge = (): BadRequest => new BadRequest(413, 'The body is larger than 8 MiB.');

export async function readJson(request: IncomingMessage): Promise<unknown> {
  if (request.method !== 'POST') throw new BadRequest(405, 'Use POST.');
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new BadRequest(415, 'Send the content type application/json.');
  }
  if (Number(request.headers['content-length']) > MOST_BYTES) throw tooLarge();
  const body = await new Promise<Buffer>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      if ((size += chunk.length) <= MOST_BYTES) chunks.push(chunk);
      // The rest is read and dropped: closing on unread data resets the connection, and the caller misses our answer.
      else if (chunks.splice(0).length > 0) reject(tooLarge());
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', () => reject(new BadRequest(400, 'The body was cut short.')));
  });
  try {
    return JSON.parse(body.toString());
  } catch {
    // The parser's message quotes the body, which may hold a Secret.
    throw new BadRequest(400, 'The body is not JSON.');
  }
}

export function reply(response: ServerResponse, status: number, type: string, body: string): void {
  response.writeHead(status, { 'content-type': type, 'content-length': Buffer.byteLength(body) }).end(body);
}
