import type { IncomingMessage } from 'node:http';
import { PassThrough, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { KubeConfig, V1Status } from '@kubernetes/client-node';
import WebSocket from 'ws';
import { ConnectionError, KeelsonError, messageOf } from '../api/errors.js';
import type { ApiResponse, OpenConnection } from '../client/transport.js';

const MAX_OUTPUT_BYTES = 16 << 20;

/** The body of the response to an exec: what the command wrote, and the Status with which the server ended it. */
export interface ExecReply {
  readonly stdout: string;
  readonly stderr: string;
  readonly status: V1Status;
}

/** client-node asks a kubeconfig where to connect, but the transport has connected already. */
const CONNECTED = {
  getCurrentCluster: () => ({ server: 'http://unused' }),
  applyToHTTPSOptions: () => Promise.resolve(),
} as unknown as KubeConfig;

function collector(onOverflow: () => void): { readonly stream: Writable; text(): string } {
  const chunks: Buffer[] = [];
  let bytes = 0;
  const write = (chunk: Buffer, _encoding: unknown, done: () => void): void => {
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) onOverflow();
    else chunks.push(chunk);
    done();
  };
  return { stream: new Writable({ write }), text: () => Buffer.concat(chunks).toString() };
}

/** Runs the command that the connection's URL names, through client-node's `Exec`. The caller closes the socket. */
export async function execOver(connection: OpenConnection, input: string | undefined): Promise<ApiResponse<Buffer>> {
  // The package's index would load the models of every API.
  const [{ Exec }, { WebSocketHandler }] = await Promise.all([
    import('@kubernetes/client-node/dist/exec.js'),
    import('@kubernetes/client-node/dist/web-socket-handler.js'),
  ]);
  return await new Promise((resolve, reject) => {
    const lost = (why: string): void =>
      reject(
        new ConnectionError(`The connection to a command ended before its exit code: ${why}.`, { maybeSent: true }),
      );
    const overflow = (): void =>
      reject(new KeelsonError(`The command wrote more than ${MAX_OUTPUT_BYTES >> 20} MiB. Have it write to a file.`));
    const refused = (response: IncomingMessage): void => {
      const { statusCode: status = 500, headers } = response;
      buffer(response).then((body) => resolve({ status, headers, body }), reject);
    };
    const open = (_uri: string, protocols: string[]): WebSocket => {
      const options = {
        headers: connection.headers,
        createConnection: () => connection.socket,
        perMessageDeflate: false,
      };
      return new WebSocket(connection.url, protocols, options as WebSocket.ClientOptions)
        .on('unexpected-response', (_request, response) => refused(response))
        .on('error', (error) => lost(messageOf(error)))
        .on('close', () => lost('it was closed'));
    };
    const [stdout, stderr] = [collector(overflow), collector(overflow)];
    const stdin = input === undefined ? null : new PassThrough();
    const ended = (status: V1Status): void => {
      const reply: ExecReply = { stdout: stdout.text(), stderr: stderr.text(), status };
      resolve({ status: 200, headers: {}, body: Buffer.from(JSON.stringify(reply)) });
    };
    new Exec(CONNECTED, new WebSocketHandler(CONNECTED, open))
      .exec('', '', '', [], stdout.stream, stderr.stream, stdin, false, ended)
      .then(
        ({ protocol }) => {
          stdin?.write(input);
          // Where the protocol cannot close one stream, client-node would close them all.
          if (WebSocketHandler.supportsClose(protocol)) stdin?.end();
        },
        () => lost('it could not be opened'),
      );
  });
}
