import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { createServer as createTlsServer, type TlsOptions } from 'node:tls';

export const API = {
  offsetCommit: 8,
  handshake: 17,
  versions: 18,
  createTopics: 19,
  deleteTopics: 20,
  authenticate: 36,
  deleteGroups: 42,
};
const SCRIPTED = [API.createTopics, API.deleteTopics, API.deleteGroups];
const SASL_AUTHENTICATION_FAILED = 58;

/** What the mock cluster lacks, put before its one broker: TLS, SASL PLAIN, and answers that a test chooses. */
export interface Front {
  readonly address: string;
  /** Kafka's error code by API, for a scripted one or for the last partition of a commit. */
  readonly errors: Map<number, number>;
  /** The bodies of the requests to scripted APIs. */
  readonly requests: Buffer[];
  readonly sockets: Set<Socket>;
  /** If set, a connection must log in with it. */
  password?: string | undefined;
  /** Reads requests, and answers none. */
  silent?: boolean;
  close(): void;
}

export const int16 = (value: number): Buffer => Buffer.from(Int16Array.of(value).buffer).swap16();
export const int32 = (value: number): Buffer => Buffer.from(Int32Array.of(value).buffer).swap32();
export const text = (value: string): Buffer => Buffer.concat([int16(value.length), Buffer.from(value)]);

function send(socket: Socket, ...parts: Buffer[]): void {
  const frame = Buffer.concat(parts);
  socket.write(Buffer.concat([int32(frame.length), frame]));
}

function onFrame(socket: Socket, handle: (frame: Buffer) => void): void {
  let held = Buffer.alloc(0);
  socket.on('data', (chunk: Buffer) => {
    held = Buffer.concat([held, chunk]);
    while (held.length >= 4 && held.length >= 4 + held.readUInt32BE()) {
      const frame = held.subarray(4, 4 + held.readUInt32BE());
      held = held.subarray(4 + frame.length);
      handle(frame);
    }
  });
}

export async function startFront(broker: string, tls?: TlsOptions): Promise<Front> {
  const brokerPort = Number(broker.split(':')[1]);
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const front: Front = {
    address: `127.0.0.1:${port}`,
    errors: new Map(),
    requests: [],
    sockets: new Set(),
    close() {
      server.close();
      for (const socket of front.sockets) socket.destroy();
    },
  };
  return front;

  function serve(client: Socket): void {
    const upstream = connect(brokerPort, '127.0.0.1');
    front.sockets.add(client);
    client.on('error', () => {}).on('close', () => front.sockets.delete(client) && upstream.destroy());
    upstream.on('error', () => {}).on('close', () => client.destroy());
    const asked = new Map<number, { api: number; version: number }>();
    let admitted = front.password === undefined;

    onFrame(client, (frame) => {
      if (front.silent) return;
      const [api, version, id] = [frame.readInt16BE(0), frame.readInt16BE(2), frame.subarray(4, 8)];
      const body = frame.subarray(10 + frame.readInt16BE(8));
      if (api === API.handshake) return send(client, id, int16(0), int32(1), text('PLAIN'));
      if (api === API.authenticate) {
        const login = body.subarray(4).toString();
        admitted = login === `\0alice\0${front.password}`;
        // It quotes the login, as a careless server might.
        return send(client, id, int16(admitted ? 0 : SASL_AUTHENTICATION_FAILED), text(login), int32(0));
      }
      if (!admitted && api !== API.versions) return void client.destroy();
      if (SCRIPTED.includes(api)) {
        front.requests.push(body);
        const throttle = api === API.deleteGroups ? [int32(0)] : [];
        const name = body.subarray(4, 6 + body.readInt16BE(4));
        return send(client, id, ...throttle, int32(1), name, int16(front.errors.get(api) ?? 0));
      }
      asked.set(id.readInt32BE(), { api, version });
      send(upstream, frame);
    });

    onFrame(upstream, (frame) => {
      const { api = -1, version = 0 } = asked.get(frame.readInt32BE()) ?? {};
      // Version 3 has another layout. Refused it, the client asks again with version 1.
      if (api === API.versions && version >= 3)
        return send(client, frame.subarray(0, 4), int16(35), Buffer.of(1), int32(0), Buffer.of(0));
      if (api === API.versions) {
        const more = [...SCRIPTED, API.authenticate].map((key) => Buffer.concat([int16(key), int16(0), int16(0)]));
        return send(
          client,
          frame.subarray(0, 6),
          int32(frame.readInt32BE(6) + more.length),
          ...more,
          frame.subarray(10),
        );
      }
      const code = front.errors.get(api);
      // From version 8 on, three empty lists of tags follow.
      if (code) frame.writeInt16BE(code, frame.length - (version >= 8 ? 5 : 2));
      // The broker names itself, and the client must come back to us.
      const at = frame.indexOf(Buffer.concat([Buffer.from('127.0.0.1'), int32(brokerPort)]));
      if (at >= 0) frame.writeInt32BE(port, at + '127.0.0.1'.length);
      send(client, frame);
    });
  }
}
