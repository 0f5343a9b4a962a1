import { Cluster, ConnectionError, type ApiRequest, type Transport } from '@keelson/kube';
import { expect, it } from 'vitest';
import { ManualClock } from '../../../testing/src/manual-clock.js';
import { ApiServers } from './api-servers.js';

type Behaviour = number | 'down' | 'silent' | 'no webhook';

const reply = (status: number, body: object) => ({ status, headers: {}, body: Buffer.from(JSON.stringify(body)) });

/** API servers by address. A number is the revision that one uses. `test/node` has the test with real ones. */
function clusterOf(servers: Record<string, Behaviour>, balanced?: Behaviour[]) {
  const clock = new ManualClock();
  const asked: string[] = [];
  const answer = async (address: string, { signal }: ApiRequest) => {
    asked.push(address);
    const behaviour = balanced?.[asked.length % balanced.length] ?? servers[address.replace(/^\[|\]?:6443$/g, '')];
    if (behaviour === 'down') throw new ConnectionError('refused', { maybeSent: false });
    if (behaviour === 'no webhook') return reply(201, { metadata: { name: 'probe' } });
    if (behaviour !== 'silent') return reply(409, { kind: 'Status', message: `Keelson answered /probe/${behaviour}` });
    void clock.advance(4000);
    return await new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  };
  const slice = {
    metadata: {},
    ports: [{ port: 6443 }],
    endpoints: Object.keys(servers).map((ip) => ({ addresses: [ip] })),
  };
  const transport: Transport = {
    server: 'https://10.96.0.1',
    request: async () => reply(200, slice),
    to: (address) => ({ ...transport, request: (request) => answer(address, request) }),
    close: async () => {},
  };
  const settings = { program: 'demo', systemNamespace: 'system' };
  const apiServers = new ApiServers({
    cluster: new Cluster({ transport, clock }),
    clock,
    settings,
    log: { warn() {} },
  });
  const wanted = { revision: 7, since: 0 };
  return { asked, allUse: () => apiServers.allUse(wanted, new AbortController().signal) };
}

it.each([
  [true, 7],
  [true, 8],
  [true, 'down'],
  [false, 6],
  [false, 'silent'],
  [false, 'no webhook'],
])('says %s of revision 7 when the second API server is at %s', async (expected, second) => {
  expect(await clusterOf({ '10.1.0.1': 7, '10.1.0.2': second }).allUse()).toBe(expected);
});

it('asks again until all have caught up, and then no more', async () => {
  const servers = { 'fd00::1': 7, 'fd00::2': 6 };
  const { asked, allUse } = clusterOf(servers);
  expect(await allUse()).toBe(false);

  servers['fd00::2'] = 7;

  expect([await allUse(), await allUse()]).toEqual([true, true]);
  expect(asked).toEqual(['[fd00::1]:6443', '[fd00::2]:6443', '[fd00::1]:6443', '[fd00::2]:6443']);
});

it.each([
  [true, [7, 7, 7]],
  [false, [7, 7, 7, 7, 6]],
])('says %s of API servers at %j behind one address', async (expected, balanced) => {
  const { asked, allUse } = clusterOf({ '10.1.0.1': 7 }, balanced);
  expect(await allUse()).toBe(expected);
  expect(new Set(asked)).toEqual(new Set([undefined]));
});

it('asks once for a burst of admissions', async () => {
  const { asked, allUse } = clusterOf({ '10.1.0.1': 7 }, [7]);
  expect(new Set(await Promise.all(Array.from({ length: 80 }, () => allUse())))).toEqual(new Set([true]));
  expect(asked).toHaveLength(24);
});
