import { BlockList, isIP } from 'node:net';
import { KeelsonError } from '../api/errors.js';
import type { Env } from '../connection/options.js';
import type { KubeconfigSection } from './section.js';

export interface Address {
  /** An IPv6 address has no brackets. */
  readonly host: string;
  readonly port: number;
}

/** The API server's address, with the TLS and proxy settings for reaching it. */
export interface Endpoint extends Address {
  /** The URL for messages, without any password. */
  readonly server: string;
  readonly origin: string;
  /** The path of the server URL, without a final slash. */
  readonly prefix: string;
  readonly secure: boolean;
  /** The name that the server's certificate must bear. */
  readonly serverName: string;
  readonly verify: boolean;
  /** Whether the traffic stays on this machine. */
  readonly local: boolean;
  readonly gzip: boolean;
  readonly proxy: URL | undefined;
}

const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  'http:': 80,
  'https:': 443,
  'socks5:': 1080,
  'socks5h:': 1080,
};

export function addressOf(url: URL): Address {
  return { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || DEFAULT_PORTS[url.protocol]) };
}

/** `direct` is a `host:port` to connect to in place of the URL's. The certificate must still bear the URL's name. */
export function endpointOf(cluster: KubeconfigSection, env: Env, direct?: string): Endpoint {
  const url = parseUrl(cluster.required('server'), 'https');
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw cluster.invalid('"server" must be a URL such as https://example.com:6443');
  }
  const serverName = cluster.text('tls-server-name') ?? addressOf(url).host;
  if (direct) url.host = direct;
  const address = addressOf(url);
  const secure = url.protocol === 'https:';
  const configured = cluster.text('proxy-url');
  const proxy = configured
    ? proxyUrl(configured, `"proxy-url" of ${cluster.label}`)
    : proxyFromEnv(address, secure, env);
  const local = isLoopback(address.host) && !proxy;
  const prefix = url.pathname.replace(/\/+$/, '');
  return {
    ...address,
    server: url.origin + prefix,
    origin: url.origin,
    prefix,
    secure,
    serverName,
    verify: !cluster.flag('insecure-skip-tls-verify'),
    local,
    gzip: !cluster.flag('disable-compression') && !local,
    proxy,
  };
}

function parseUrl(text: string, scheme: string): URL | undefined {
  const full = text.includes('://') ? text : `${scheme}://${text.trim()}`;
  return URL.canParse(full) ? new URL(full) : undefined;
}

function proxyUrl(text: string, source: string): URL {
  const url = parseUrl(text, 'http');
  if (url?.hostname && url.protocol in DEFAULT_PORTS) return url;
  throw new KeelsonError(`Cannot use ${source}: it must be a URL that starts with http://, https:// or socks5://.`);
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

/** Follows Go's rules, since clusters set these variables for Go programs: `NO_PROXY` often holds the service CIDR. */
function proxyFromEnv(address: Address, secure: boolean, env: Env): URL | undefined {
  const name = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = env[name] || env[name.toLowerCase()];
  if (!proxy || isLoopback(address.host)) return undefined;
  const exemptions = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  return exemptions.some((rule) => exempts(rule.trim(), address)) ? undefined : proxyUrl(proxy, name);
}

function exempts(rule: string, { host, port }: Address): boolean {
  if (rule === '*') return true;
  const withPort = /^\[(.+)\](?::(\d+))?$/.exec(rule) ?? /^([^:]+):(\d+)$/.exec(rule);
  if (withPort?.[2] && Number(withPort[2]) !== port) return false;
  const [name = '', bits] = (withPort?.[1] ?? rule).split('/');
  if (isIP(host)) return inSubnet(host, name, bits);
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : domain !== '' && `.${host}`.endsWith(`.${domain}`);
}

function inSubnet(ip: string, network: string, bits: string | undefined): boolean {
  const [family, width] = isIP(ip) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (isIP(network) !== isIP(ip) || !/^\d+$/.test(bits ?? '0') || Number(bits) > width) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits ?? width), family);
  return subnet.check(ip, family);
}
