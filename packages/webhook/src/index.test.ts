import { X509Certificate } from 'node:crypto';
import { ConfigMap, Secret } from '@keelson/kube/kinds';
import { expect, it, vi } from 'vitest';
import { DAY_MS, issue } from './certificates/issue.js';
import { converting, validating } from './index.js';

const loaded = vi.hoisted(() => ({ x509: false }));
vi.mock('@peculiar/x509', (original) => {
  loaded.x509 = true;
  return original();
});

it('loads the certificate library only to make a certificate, which it backdates', async () => {
  expect(loaded.x509).toBe(false);

  const { cert, ca } = await issue(['a.b.svc'], Date.UTC(2030, 0, 2, 12), DAY_MS);

  expect(loaded.x509).toBe(true);
  for (const pem of [cert, ca]) expect(Date.parse(new X509Certificate(pem).validFrom)).toBe(Date.UTC(2030, 0, 2, 11));
});

it.each([
  { options: { name: 'My Hook' }, message: '"My Hook" cannot name a webhook' },
  { options: { timeoutSeconds: 31 }, message: 'from 1 to 30' },
])('refuses $options', ({ options, message }) => {
  expect(() => validating(ConfigMap, { ...options, validate: () => [] })).toThrow(message);
});

it('refuses to convert between different kinds', () => {
  expect(() => converting(ConfigMap, { kind: Secret, toHub: () => ({}), fromHub: () => ({}) })).toThrow(
    'List each other version of configmaps once',
  );
});
