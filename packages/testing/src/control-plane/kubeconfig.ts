import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';

export interface Access {
  readonly server: string;
  /** The name in the server's certificate, if that is not the URL's. */
  readonly serverName?: string;
  readonly ca: string;
  readonly token: string;
  readonly namespace?: string;
}

/** Writes a new, self-contained kubeconfig into `folder` and returns its path. */
export async function writeKubeconfig(folder: string, access: Access): Promise<string> {
  const { server, serverName, ca, token, namespace } = access;
  const trust = { 'tls-server-name': serverName, 'certificate-authority-data': Buffer.from(ca).toString('base64') };
  const name = 'keelson';
  const file = join(folder, `kubeconfig-${randomUUID().slice(0, 8)}`);
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, ...trust } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  };
  await writeFile(file, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
  return file;
}
