import { rootCertificates } from 'node:tls';
import { expect, it } from 'vitest';
import { clusterDomainOf } from './cluster-domain.js';
import { destinationProblems } from './destination.js';

const ref = { apiVersion: 'v1', kind: 'Service', name: 'web' };
const rules = { path: 'spec.sink', namespace: 'shop' };
const uri = 'https://sink.test/a';
const pem = rootCertificates.slice(0, 2).join('\n');

it.each([
  { title: 'nothing', given: undefined, paths: [''] },
  { title: 'an empty uri', given: { uri: '' }, paths: [''] },
  { title: 'an absolute uri', given: { uri }, paths: [] },
  { title: 'a ref and a path', given: { ref, uri: '/a:b?c=//d' }, paths: [] },
  {
    title: 'an empty ref, beside a uri',
    given: { ref: {}, uri: 'a' },
    paths: ['.ref.apiVersion', '.ref.kind', '.ref.name'],
  },
  {
    title: 'a malformed ref',
    given: { ref: { ...ref, apiVersion: 'a/b/c', name: 'shop/web' } },
    paths: ['.ref.apiVersion', '.ref.name'],
  },
  { title: 'its own namespace', given: { ref: { ...ref, namespace: 'shop' } }, paths: [] },
  { title: 'another namespace', given: { ref: { ...ref, namespace: 'bank' }, uri: 'a' }, paths: ['.ref.namespace'] },
  {
    title: 'certificates with CRLF and a comment',
    given: { uri, CACerts: `# ours\n${pem}`.replaceAll('\n', '\r\n') },
    paths: [],
  },
  { title: 'text for certificates', given: { uri, CACerts: 'text' }, paths: ['.CACerts'] },
  { title: 'a cut certificate', given: { uri, CACerts: pem.slice(0, -100) }, paths: ['.CACerts'] },
])('checks $title', ({ given, paths }) => {
  expect(destinationProblems(given, rules).map(({ path }) => path)).toEqual(paths.map((path) => `spec.sink${path}`));
});

it.each(['/a', 'sink.test', 'http:sink.test', 'http:///a', 'file:///a', 'http://a b'])('refuses %j alone', (text) => {
  expect(destinationProblems({ uri: text }, rules)).toMatchObject([{ path: 'spec.sink.uri' }]);
});

it.each([uri, '//sink.test', '/\\sink.test', ' //sink.test', '/\t/sink.test', 'https:sink.test'])(
  'refuses %j beside a ref, without repeating it',
  (text) => {
    const message = expect.not.stringContaining('sink.test');
    expect(destinationProblems({ ref, uri: text }, rules)).toEqual([{ path: 'spec.sink.uri', message }]);
  },
);

it.each([{ crossNamespace: true }, { namespace: undefined }])('allows another namespace with %o', (more) => {
  expect(destinationProblems({ ref: { ...ref, namespace: 'bank' } }, { ...rules, ...more })).toEqual([]);
});

it.each([
  ['set.test', 'search svc.corp.test', 'set.test'],
  ['', '# search svc.old.test\r\nsearch shop.svc.corp.test\tsvc.corp.test. corp.test\r\n', 'corp.test'],
  [undefined, 'search home.test', 'cluster.local'],
])('finds the cluster domain from %j and %j', (variable, resolvConf, domain) => {
  expect(clusterDomainOf(variable, resolvConf)).toBe(domain);
});
