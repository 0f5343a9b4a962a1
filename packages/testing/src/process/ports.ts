import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';
import { KeelsonError } from '@keelson/kube';

/**
 * Finds a loopback port that is free now, and that no other caller gets, in any process, while this one lives. An
 * unrelated program may still take it first, so callers retry.
 *
 * It lies below the range that kernels give to outgoing connections and to `listen(0)`, so it is very likely to stay
 * free while its server restarts.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 200; attempt++) {
    const port = randomInt(11_000, 30_000);
    if ((await reserve(port)) && (await canListen(port))) return port;
  }
  throw new KeelsonError('Cannot listen on any port of 127.0.0.1. Check that the loopback interface is up.');
}

/** The UDP port of the same number is the lock: it hinders no TCP server, and the kernel frees it at exit. */
function reserve(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = createSocket('udp4').unref();
    socket.once('error', () => socket.close(() => resolve(false)));
    socket.bind({ port, address: '127.0.0.1', exclusive: true }, () => resolve(true));
  });
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
