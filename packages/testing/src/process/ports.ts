import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';
import { KeelsonError } from '@keelson/kube';

const handedOut = new Set<number>();

/**
 * Finds a loopback port that is free now. Another process may still take it first, so callers retry.
 *
 * It lies below the range that kernels give to outgoing connections and to `listen(0)`, so it is very likely to stay
 * free while its server restarts.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 200; attempt++) {
    const port = randomInt(11_000, 30_000);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await canListen(port)) return port;
  }
  throw new KeelsonError('Cannot listen on any port of 127.0.0.1. Check that the loopback interface is up.');
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
