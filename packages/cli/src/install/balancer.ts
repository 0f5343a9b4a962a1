import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** Stands in for a Service: hands each connection to the next of some ports. */
export interface Balancer {
  readonly port: number;
  /** The endpoints. A test may change them. */
  readonly ports: number[];
  /** Ends the open connections. */
  cut(this: void): void;
  close(this: void): void;
}

export async function startBalancer(): Promise<Balancer> {
  const ports: number[] = [];
  const sockets = new Set<Socket>();
  const track = (socket: Socket): Socket => {
    sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  };
  // A Service leaves out a replica that does not listen yet, or any more.
  const forward = (socket: Socket, [port, ...others]: number[]): void => {
    if (port === undefined || socket.destroyed) return void socket.destroy();
    const upstream = track(connect(port, '127.0.0.1'));
    const next = (): void => forward(socket, others);
    upstream.once('error', next).once('connect', () => {
      upstream.off('error', next).on('error', () => socket.destroy());
      socket.on('error', () => upstream.destroy());
      socket.pipe(upstream).pipe(socket);
    });
  };
  let turn = 0;
  const server = createServer((socket) => {
    const first = turn++ % ports.length;
    forward(track(socket), [...ports.slice(first), ...ports.slice(0, first)]);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const cut = (): void => sockets.forEach((socket) => socket.destroy());
  const close = (): void => {
    server.close();
    cut();
  };
  return { port: (server.address() as AddressInfo).port, ports, cut, close };
}
