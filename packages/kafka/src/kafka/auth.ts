import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { Frozen } from '@keelson/kube';
import type { Secret } from '@keelson/kube/kinds';
import { KafkaError } from './admin.js';

const PROTOCOLS = ['PLAINTEXT', 'SASL_PLAINTEXT', 'SSL', 'SASL_SSL'];
const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;

interface Sasl {
  readonly mechanism: (typeof MECHANISMS)[number];
  readonly username: string;
  readonly password: string;
}

interface Tls {
  /** Without it, Node's own roots are trusted. */
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface Security {
  readonly sasl?: Sasl;
  readonly tls?: Tls;
}

/** Reads an auth Secret. Its errors name keys, and never values. */
export function securityOf(secret: Frozen<Secret> | undefined): Security {
  if (!secret) return {};
  const keys = new SecretKeys(secret);
  switch (keys.word('protocol')) {
    case 'PLAINTEXT':
      return {};
    case 'SASL_PLAINTEXT':
      return { sasl: saslOf(keys) };
    case 'SSL':
      return { tls: { ...rootsOf(keys), ...identityOf(keys) } };
    case 'SASL_SSL':
      return { sasl: saslOf(keys), tls: rootsOf(keys) };
    default:
      // The data plane refuses credentials without a protocol, so guessing one would make a Broker Ready in vain.
      throw keys.invalid(`Set "protocol" to one of ${PROTOCOLS.join(', ')}.`);
  }
}

class SecretKeys {
  readonly #secret: Frozen<Secret>;

  constructor(secret: Frozen<Secret>) {
    this.#secret = secret;
  }

  text(key: string): string {
    return Buffer.from(this.#secret.data?.[key] ?? '', 'base64').toString();
  }

  /** A file's byte order mark or last line end means nothing here. */
  pem(key: string): string {
    return this.text(key).trim();
  }

  /** The data plane trims no setting, and takes a mechanism with a line end for PLAIN. */
  word(key: string): string {
    const text = this.text(key);
    if (text !== text.trim()) throw this.invalid(`Remove the white space around "${key}", such as a last line end.`);
    return text;
  }

  invalid(fix: string): KafkaError {
    const { namespace, name } = this.#secret.metadata;
    return new KafkaError('InvalidAuthSecret', `Cannot use the auth Secret ${namespace}/${name}. ${fix}`);
  }
}

function saslOf(keys: SecretKeys): Sasl {
  const wanted = keys.word('sasl.mechanism') || 'PLAIN';
  const mechanism = MECHANISMS.find((known) => known === wanted);
  if (!mechanism) throw keys.invalid(`Set "sasl.mechanism" to one of ${MECHANISMS.join(', ')}.`);
  const [username, password] = [keys.text('user'), keys.text('password')];
  if (!username || !password) throw keys.invalid(`SASL needs "${username ? 'password' : 'user'}". Set it.`);
  return { mechanism, username, password };
}

function rootsOf(keys: SecretKeys): Tls {
  const ca = keys.pem('ca.crt');
  if (!ca) return {};
  // TLS itself passes over roots that it cannot read.
  if (throws(() => new X509Certificate(ca))) throw keys.invalid('Put PEM certificates in "ca.crt", or remove it.');
  return { ca };
}

function identityOf(keys: SecretKeys): Tls {
  const skip = keys.word('user.skip');
  // Knative's controller also takes "1" and "t", which the data plane reads as false.
  if (/^true$/i.test(skip)) return {};
  if (!/^(|0|f|false)$/i.test(skip)) throw keys.invalid('Set "user.skip" to true or false.');
  const identity = { cert: keys.pem('user.crt'), key: keys.pem('user.key') };
  if (!identity.cert || !identity.key) {
    throw keys.invalid('SSL needs "user.crt" and "user.key". Set both, or set "user.skip" to true.');
  }
  if (throws(() => createSecureContext(identity))) {
    throw keys.invalid('Put a PEM certificate in "user.crt", and its unencrypted PEM key in "user.key".');
  }
  if (!identity.key.includes('-----BEGIN PRIVATE KEY-----')) {
    throw keys.invalid(
      'The data plane loads only PKCS#8 keys, and "user.key" is PKCS#1 or SEC1. Convert it: ' +
        'openssl pkcs8 -topk8 -nocrypt -in user.key -out user.pkcs8.key',
    );
  }
  return identity;
}

function throws(attempt: () => unknown): boolean {
  try {
    attempt();
    return false;
  } catch {
    return true;
  }
}
