import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { TLSSocket } from 'node:tls';
import { loopbackCertificate } from '../../packages/testing/src/faults/certificate.js';
import { DAY_MS, issue } from '../../packages/webhook/src/certificates/issue.js';
import { scratchFolder } from './scratch.js';

export interface AuthorizerFiles {
  /** For `--webhook-cert-dir`. The API server's ca.crt, client.crt and client.key are in it too. */
  readonly folder: string;
  /** For `--webhook-client-ca`. */
  readonly clientCa: string;
  /** The issuer of the server's certificate, in PEM. */
  readonly ca: string;
  readonly client: { cert: string; key: string };
}

/** What an operator supplies to an authorization webhook and to the API server. */
export async function authorizerFiles(given?: string, hosts = ['127.0.0.1']): Promise<AuthorizerFiles> {
  const folder = given ?? (await scratchFolder({}));
  const [{ ca, cert, key }, client] = await Promise.all([issue(hosts, Date.now(), DAY_MS), loopbackCertificate()]);
  const files = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': ca, 'client.crt': client.cert, 'client.key': client.key };
  await Promise.all(Object.entries(files).map(([name, pem]) => writeFile(join(folder, name), pem)));
  return { folder, clientCa: join(folder, 'client.crt'), ca, client };
}

export async function post(
  url: string,
  body: unknown,
  options: RequestOptions,
): Promise<{ status: number | undefined; body: string; resumed: boolean }> {
  const headers = { 'content-type': 'application/json; charset=utf-8' };
  const sent = request(url, { method: 'POST', headers, agent: false, ...options }).end(JSON.stringify(body));
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  const resumed = (response.socket as TLSSocket).isSessionReused();
  return { status: response.statusCode, resumed, body: await text(response) };
}
