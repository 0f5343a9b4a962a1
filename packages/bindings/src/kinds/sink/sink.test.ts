import { rootCertificates } from 'node:tls';
import { isDnsSubdomain } from '@keelson/kube';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { consentAnnotation } from './consent.js';
import { accountName, childName, tokenSecretName } from './names.js';
import { project } from './project.js';
import { storeBundles, storedBundles } from './status.js';
import { msUntilRenewal } from './token.js';
import { setDefaults, validate } from './validate.js';

const uri = 'https://events.example.com/in';
const binding = (spec = {}, status = {}, annotations = {}) => ({
  metadata: { name: 'events', namespace: 'shop', uid: '1', annotations },
  spec: { sink: { uri }, ...spec },
  status: { sinkUri: uri, ...status },
});
const overrides = (ceOverrides) => project(binding({ ceOverrides })).env.at(-1).value;

describe('project', () => {
  it('gives nothing until the sink has resolved', () => {
    expect(project(binding({}, { sinkUri: undefined }))).toBeUndefined();
  });

  it('takes a plain uri from a binding that was never stored, but not a ref', () => {
    const metadata = { name: 'events' };
    expect(project({ metadata, spec: { sink: { uri } } }).env[0]).toEqual({ name: 'K_SINK', value: uri });
    expect(project({ metadata, spec: { sink: { ref: { name: 'a' }, uri: '/in' } } })).toBeUndefined();
  });

  it("gives Knative's variables and files, in its order", () => {
    const status = { sinkCACerts: 'PEM', oidcTokenSecretName: 'events-oidc-token' };
    storeBundles(status, ['b', 'a']);
    expect(project(binding({}, status, { [consentAnnotation]: 'true' }))).toEqual({
      env: [{ name: 'K_SINK', value: uri }, { name: 'K_CA_CERTS', value: 'PEM' }, { name: 'K_CE_OVERRIDES' }],
      volumes: [
        {
          name: 'kne-bundle-volume',
          projected: { sources: [{ configMap: { name: 'a' } }, { configMap: { name: 'b' } }] },
        },
        { name: 'oidc-token', projected: { sources: [{ secret: { name: 'events-oidc-token' } }] } },
      ],
      mounts: [
        { name: 'kne-bundle-volume', mountPath: '/knative-custom-certs', readOnly: true },
        { name: 'oidc-token', mountPath: '/oidc', readOnly: true },
      ],
    });
  });

  it('withholds the token as soon as the author may not have one', () => {
    expect(project(binding({}, { oidcTokenSecretName: 'events-oidc-token' })).volumes).toEqual([]);
  });

  it.each([
    [{}, '{}'],
    [{ extensions: {} }, '{}'],
    [{ extensions: { team: 'a', 9: 'x', 10: 'y' } }, '{"extensions":{"10":"y","9":"x","team":"a"}}'],
    [{ extensions: { q: '<a&b>' } }, String.raw`{"extensions":{"q":"\u003ca\u0026b\u003e"}}`],
  ])('writes %j as Go does', (given, text) => expect(overrides(given)).toBe(text));

  it("keeps any value intact through the kubelet's expansion", () => {
    const expand = (text) => text.replace(/\$\$|\$\([^)]*\)/g, (found) => (found === '$$' ? '$' : 'expanded'));
    const values = fc.string({ unit: fc.constantFrom('$', '(', ')', 'A', '"', '\\', '&') });
    fc.assert(
      fc.property(values, (value) => {
        expect(JSON.parse(expand(overrides({ extensions: { value } })))).toEqual({ extensions: { value } });
      }),
      { seed: 1 },
    );
  });

  it.each(['{', '{"version":2,"names":["a"]}', '{"version":1,"names":["../a"]}'])(
    'ignores the bundle note %s',
    (text) => {
      expect(storedBundles({ annotations: { 'bindings.keelson.dev/trust-bundles': text } })).toEqual([]);
    },
  );
});

describe('admission', () => {
  const ref = { apiVersion: 'v1', kind: 'Service', name: 'display' };

  it.each([
    [{ sink: { ref: { ...ref, namespace: 'other' }, uri: '/in', CACerts: rootCertificates[0] } }, []],
    [{ sink: {} }, ['spec.sink']],
    [{ sink: undefined }, ['spec.sink']],
    [{ sink: { uri: '/in' } }, ['spec.sink.uri']],
    [{ sink: { ref: { name: 'display' } } }, ['spec.sink.ref.apiVersion', 'spec.sink.ref.kind']],
    [{ sink: { uri, CACerts: 'no' } }, ['spec.sink.CACerts']],
    [
      { ceOverrides: { extensions: { Team9: '', 'a-b': 'x', '': 'x', count: 3 } } },
      ['"a-b"', '""', '"count"'].map((key) => `spec.ceOverrides.extensions[${key}]`),
    ],
  ])('finds the problems of case %#', (spec, paths) => {
    expect(validate(binding(spec)).map(({ path }) => path)).toEqual(paths);
  });

  it.each([
    [undefined, 'shop'],
    ['other', 'other'],
  ])('defaults the namespace %s of a ref to %s', (namespace, wanted) => {
    const object = binding({ sink: { ref: { ...ref, namespace } } });
    setDefaults(object);
    expect(object.spec.sink.ref.namespace).toBe(wanted);
  });
});

describe('names', () => {
  it("are Knative's", () => {
    expect(accountName('events')).toBe('events-oidc-sources.knative.dev-sinkbinding');
    expect(tokenSecretName('events')).toBe('events-oidc-token');
    expect(childName('f'.repeat(63), '-deployment')).toBe(
      `${'f'.repeat(20)}105d7597f637e83cc711605ac3ea4957-deployment`,
    );
  });

  it('are valid and distinct at every length', () => {
    const parents = Array.from({ length: 253 }, (_, at) => 'a'.repeat(at + 1));
    const names = parents.flatMap((parent) => [accountName(parent), tokenSecretName(parent)]);
    expect(names.filter((name) => name.length > 63 || !isDnsSubdomain(name))).toEqual([]);
    expect(new Set(names).size).toBe(names.length);
  });
});

it.each([
  { title: 'waits until the noted time', audience: 'a', inMs: 5000, want: 5000 },
  { title: 'renews when it is due', audience: 'a', inMs: -1, want: 0 },
  { title: 'renews for another audience', audience: 'b', inMs: 5000, want: 0 },
  { title: 'does not trust a time beyond the life of a token', audience: 'a', inMs: 7_200_000, want: 0 },
])('$title', ({ audience, inMs, want }) => {
  const note = JSON.stringify({ version: 1, audience, renewAt: new Date(inMs).toISOString() });
  expect(msUntilRenewal({ metadata: { annotations: { 'bindings.keelson.dev/token': note } } }, 'a', 0)).toBe(want);
});
