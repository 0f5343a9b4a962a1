import { generateKeyPair, randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../process/ports.js';
import type { ServerPlan } from '../process/server.js';
import { probe } from './probe.js';

/** A name that every API server puts in the certificate that it makes. */
export const SERVER_NAME = 'kubernetes.default.svc';

export interface ApiServerSetup {
  readonly program: string;
  readonly folder: string;
  readonly etcd: string;
  readonly token: string;
  readonly flags: readonly string[];
}

/** Writes the service account key and the token file, and returns the admin's token. */
export async function writeCredentials(folder: string): Promise<string> {
  const token = randomBytes(24).toString('hex');
  const { privateKey } = await promisify(generateKeyPair)('ec', { namedCurve: 'P-256' });
  await writeFile(join(folder, 'service-account.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeFile(join(folder, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
  return token;
}

/** Returns the flags that record who asked for what. Bodies are left out, since they may hold secrets. */
export async function writeAuditPolicy(folder: string, log: string): Promise<string[]> {
  const file = join(folder, 'audit-policy.json');
  const rules = [{ level: 'None', users: ['system:apiserver'] }, { level: 'Metadata' }];
  await writeFile(
    file,
    JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules }),
  );
  return [`--audit-policy-file=${file}`, `--audit-log-path=${log}`, '--audit-log-maxsize=4096'];
}

/** A Kubernetes server that makes its own certificate stores it first in the file, and the issuer last. */
export async function readIssuer(file: string): Promise<string> {
  const chain = await readFile(file, 'utf8');
  return chain.slice(chain.lastIndexOf('-----BEGIN CERTIFICATE-----'));
}

export const readCa = (folder: string): Promise<string> => readIssuer(join(folder, 'certs', 'apiserver.crt'));

/** The flags that do not depend on where the API server listens. */
export function apiServerFlags({ folder, etcd, flags }: ApiServerSetup): string[] {
  const key = join(folder, 'service-account.key');
  return [
    `--etcd-servers=${etcd}`,
    `--cert-dir=${join(folder, 'certs')}`,
    `--token-auth-file=${join(folder, 'tokens.csv')}`,
    // The API server refuses to have both.
    ...(flags.some((flag) => /^--authorization-config(=|$)/.test(flag)) ? [] : ['--authorization-mode=RBAC']),
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
    '--service-cluster-ip-range=10.0.0.0/16',
    '--allow-privileged',
    ...flags,
  ];
}

/** Throws until the API server at a URL is ready. */
export async function probeApiServer(url: string, { folder, token }: ApiServerSetup): Promise<void> {
  const options = { ca: await readCa(folder), servername: SERVER_NAME, headers: { authorization: `Bearer ${token}` } };
  await probe(`${url}/readyz`, options);
  // The API server makes this namespace in the background, sometimes after it reports ready.
  await probe(`${url}/api/v1/namespaces/default`, options);
}

export async function planApiServer(setup: ApiServerSetup): Promise<ServerPlan & { url: string }> {
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  return {
    program: setup.program,
    url,
    args: [
      `--secure-port=${port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      '--disable-admission-plugins=ServiceAccount',
      ...apiServerFlags(setup),
    ],
    probe: () => probeApiServer(url, setup),
  };
}
