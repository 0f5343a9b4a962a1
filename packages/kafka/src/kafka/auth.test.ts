import { createPrivateKey } from 'node:crypto';
import { inspect } from 'node:util';
import { expect, it } from 'vitest';
import { authority, serving } from '../../../kube/src/connection/fixtures/pki.js';
import { securityOf } from './auth.js';
import { authSecret } from './fixtures/secret.js';

const login = { user: 'hush-user', password: ' hush-password\n' };
const sasl = { mechanism: 'PLAIN', username: login.user, password: login.password };
const roots = { 'ca.crt': authority.ca };
const identity = { 'user.crt': serving.cert, 'user.key': serving.key };
const [ca, cert, key] = [authority.ca, serving.cert, serving.key].map((pem) => pem.trim());
const stranger = await authority.issue('stranger');

it('needs no Secret', () => expect(securityOf(undefined)).toEqual({}));

it.each([
  ['PLAINTEXT, ignoring the rest', { protocol: 'PLAINTEXT', ...login, ...roots }, {}],
  ['SASL_PLAINTEXT, keeping a password as it is', { protocol: 'SASL_PLAINTEXT', ...login, ...roots }, { sasl }],
  ...['SCRAM-SHA-256', 'SCRAM-SHA-512'].map((mechanism) => [
    mechanism,
    { protocol: 'SASL_PLAINTEXT', 'sasl.mechanism': mechanism, ...login },
    { sasl: { ...sasl, mechanism } },
  ]),
  ['SSL', { protocol: 'SSL', ...roots, ...identity }, { tls: { ca, cert, key } }],
  ['SSL without roots or identity', { protocol: 'SSL', 'user.skip': 'True', ...identity }, { tls: {} }],
  [
    'SASL_SSL, which shows no certificate',
    { protocol: 'SASL_SSL', ...login, ...roots, ...identity },
    { sasl, tls: { ca } },
  ],
  ['PEM made from a file', { protocol: 'SSL', 'user.skip': 'true', 'ca.crt': `\uFEFF${ca}\r\n` }, { tls: { ca } }],
])('reads %s', (_, keys, security) => {
  expect(securityOf(authSecret(keys))).toEqual(security);
});

it.each([
  ['no protocol', login, '"protocol"'],
  ['an unknown protocol', { protocol: 'hush' }, '"protocol"'],
  ['an unknown mechanism', { protocol: 'SASL_SSL', ...login, 'sasl.mechanism': 'hush' }, '"sasl.mechanism"'],
  ['no user', { protocol: 'SASL_SSL', password: 'hush' }, '"user"'],
  ['no password', { protocol: 'SASL_PLAINTEXT', user: 'hush' }, '"password"'],
  ['roots that are not PEM', { protocol: 'SASL_SSL', ...login, 'ca.crt': 'hush' }, '"ca.crt"'],
  ['no key', { protocol: 'SSL', 'user.crt': cert }, '"user.skip"'],
  ["another's key", { protocol: 'SSL', ...identity, 'user.key': stranger.key }, '"user.key"'],
  [
    'a key that Java cannot load',
    { protocol: 'SSL', ...identity, 'user.key': createPrivateKey(key).export({ type: 'sec1', format: 'pem' }) },
    'openssl pkcs8',
  ],
  ['an unclear user.skip', { protocol: 'SSL', ...identity, 'user.skip': 'hush' }, '"user.skip"'],
  // The data plane would take these for no protocol, PLAIN, false and false.
  ['a line end after the protocol', { protocol: 'PLAINTEXT\n' }, 'Remove the white space around "protocol"'],
  [
    'a line end after the mechanism',
    { protocol: 'SASL_PLAINTEXT', ...login, 'sasl.mechanism': 'SCRAM-SHA-512\n' },
    'Remove the white space around "sasl.mechanism"',
  ],
  [
    'a line end after user.skip',
    { protocol: 'SSL', 'user.skip': 'true\n' },
    'Remove the white space around "user.skip"',
  ],
  ['a user.skip of 1', { protocol: 'SSL', 'user.skip': '1' }, 'Set "user.skip" to true or false'],
])('refuses %s, naming the key and no value', async (_, keys, named) => {
  const error = await Promise.resolve(authSecret(keys))
    .then(securityOf)
    .catch((caught) => caught);
  expect(error).toMatchObject({ reason: 'InvalidAuthSecret', message: expect.stringContaining(named) });
  expect(error.message).toContain('shop/auth');
  expect(inspect(error)).not.toMatch(/hush|BEGIN/);
});
