import { basename, join } from 'node:path';
import { freePort } from '../process/ports.js';
import type { ServerPlan } from '../process/server.js';
import { probe } from './probe.js';

export async function planEtcd(program: string, folder: string): Promise<ServerPlan & { url: string }> {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const peer = `http://127.0.0.1:${await freePort()}`;
  const name = basename(folder);
  return {
    program,
    url,
    args: [
      `--name=${name}`,
      `--data-dir=${join(folder, `etcd-${port}`)}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=${name}=${peer}`,
      '--unsafe-no-fsync',
    ],
    async probe() {
      const members = await probe(`${url}/v3/cluster/member/list`, { method: 'POST' }, '{}');
      if (!members.includes(name)) throw new Error(`another program listens on ${url}`);
    },
  };
}
