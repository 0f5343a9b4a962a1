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
    env: etcdEnvironment(),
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

/** etcd reads every `ETCD_*` variable as a flag, and a user's are meant for another etcd. */
export function etcdEnvironment(): NodeJS.ProcessEnv {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('ETCD_')));
  // etcd 3.4, which conda-forge has, refuses to start on Arm without this.
  return process.arch === 'arm64' ? { ...env, ETCD_UNSUPPORTED_ARCH: 'arm64' } : env;
}
