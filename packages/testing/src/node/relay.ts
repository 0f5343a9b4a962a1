import { access } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort } from '../process/ports.js';
import type { Sandbox } from '../process/sandbox.js';
import { startServer } from '../process/server.js';
import type { Inside } from './namespaces.js';

/** It changes folder because the path of a Unix socket must be short. */
const RELAY = `
const { connect, createServer } = require('node:net');
const { pipeline } = require('node:stream');
const { folder, from, to } = JSON.parse(process.argv[1]);
process.chdir(folder);
createServer({ noDelay: true }, (client) => pipeline(client, connect({ ...to, noDelay: true }), client, () => {})).listen(from);`;

/**
 * Returns a port on this machine's loopback that leads to an address in the node's network. A Unix socket crosses
 * between the two. Both ends are processes of their own, so that a test may block while it waits for kubectl.
 */
export async function relayInto(sandbox: Sandbox, inside: Inside, to: { host: string; port: number }): Promise<number> {
  const { folder } = sandbox;
  const port = await freePort();
  const socket = { path: `relay-${port}.sock` };
  const relay = (ends: object): string[] => ['--eval', RELAY, JSON.stringify({ folder, ...ends })];
  sandbox.spawn(process.execPath, relay({ from: { host: '127.0.0.1', port }, to: socket }));
  await startServer(sandbox, () => ({
    ...inside(process.execPath, relay({ from: socket, to })),
    probe: () => access(join(folder, socket.path)),
  }));
  return port;
}
