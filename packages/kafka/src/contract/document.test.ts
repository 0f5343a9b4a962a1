import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseExact, stringifyExact } from './exact-json.js';
import { egressOf, resourceOf } from './fixtures/entries.js';
import { parseStrictly } from './fixtures/proto.js';
import { parseVersion, ContractVersions } from './version.js';

const holding = (json) => ({ binaryData: { data: Buffer.from(json).toString('base64') } });
const putResource = (uid, more?) => ({ type: 'putResource', resource: resourceOf(uid, more) });
const putEgress = (resourceUid, uid, more?) => ({ type: 'putEgress', resourceUid, egress: egressOf(uid, more) });
const stateOf = (json, change) => parseVersion(holding(json)).document.plan(change).state;

function after(json, ...changes) {
  const draft = parseVersion(holding(json)).draft();
  for (const change of changes) draft.plan(change).apply();
  return stringifyExact(draft.fields);
}

describe('the JSON', () => {
  it('is what a protobuf parser reads and prints, with every field set', () => {
    const reference = { uuid: 'u', namespace: 'n', name: 'a', version: '1', kind: 'K', groupVersion: 'g/v1' };
    const sink = { deadLetter: 'https://d', deadLetterCACerts: 'pem', deadLetterAudience: 'd' };
    const egressConfig = { ...sink, retry: 3, backoffPolicy: 'Linear', backoffDelay: 500, timeout: 2 ** 40 };
    const attributes = { type: 'é"\n', source: '' };
    const ingress = {
      path: '/n/a',
      host: 'h',
      audience: 'a',
      eventPolicies: [
        { tokenMatchers: [{ prefix: { attributes: { sub: '' } } }], filters: [{ cesql: { expression: 'TRUE' } }] },
      ],
    };
    const broker = { reference, authSecret: reference, egressConfig, ingress };
    const trigger = {
      reference,
      egressConfig,
      destinationCACerts: 'pem',
      destinationAudience: 'a',
      oidcServiceAccountName: 's',
      deliveryOrder: 'ORDERED',
      filter: { attributes },
      dialectedFilter: [
        { all: { filters: [{ exact: { attributes } }, { prefix: { attributes } }] } },
        { any: { filters: [{ suffix: { attributes } }, { not: { filter: { cesql: { expression: 'a = 1' } } } }] } },
        {},
      ],
    };
    const json = after('', putResource('b', broker), putEgress('b', 't', trigger));
    const written = { egressConfig: { ...egressConfig, backoffDelay: '500', timeout: '1099511627776' } };
    const egresses = [egressOf('t', { ...trigger, ...written })];
    expect(JSON.parse(json)).toEqual({ resources: [resourceOf('b', { ...broker, ...written, egresses })] });
    expect(parseStrictly(json)).toEqual(JSON.parse(json));
    expect(stateOf(json, putEgress('b', 't', trigger))).toBe('stored');
    expect(() => parseStrictly(json.replace('consumerGroup', 'group'))).toThrow(/group/);
  });

  it('leaves out defaults', () => {
    const egressConfig = { retry: 0, timeout: 0, backoffPolicy: 'Exponential', deadLetter: '' };
    const more = { egressConfig, deliveryOrder: 'UNORDERED', dialectedFilter: [], filter: { attributes: {} } };
    const json = after('', putResource('b'), putEgress('b', 't', { ...more, reference: undefined }));
    expect(JSON.parse(json).resources[0].egresses).toEqual([egressOf('t', { egressConfig: {}, filter: {} })]);
    expect(parseStrictly(json)).toEqual(JSON.parse(json));
  });

  it.each([{ retry: -1 }, { retry: 2 ** 32 }, { timeout: 0.5 }, { backoffDelay: 1e30 }])(
    'refuses %o',
    (egressConfig) => {
      expect(() => after('', putResource('b', { egressConfig }))).toThrow(/Give a whole number/);
    },
  );

  it('refuses filters nested too deeply to parse', () => {
    const nested = (depth) => (depth === 0 ? {} : { not: { filter: nested(depth - 1) } });
    const put = (depth) => after('', putResource('b'), putEgress('b', 't', { dialectedFilter: [nested(depth)] }));
    expect(parseStrictly(put(44))).toEqual(JSON.parse(put(44)));
    expect(() => put(45)).toThrow(/nested too deeply/);
  });

  it('keeps any value, and any number to the digit', () => {
    const survives = (value, big) => {
      const text = `{"__proto__":${JSON.stringify(value)},"n":[${big},1.0,-0,1e400,"${big}"]}`;
      expect(stringifyExact(parseExact(text))).toBe(text);
    };
    fc.assert(fc.property(fc.jsonValue(), fc.bigInt(), survives), { seed: 1 });
  });
});

describe('a change', () => {
  it('keeps unknown fields at every level, and puts known ones right', () => {
    const egress = '{"uid":"t","replyUrl":"x","egressConfig":{"retry":9,"later":"json"},"e":18446744073709551615}';
    const json = after(
      `{"trustBundles":["pem"],"top":9007199254740993,"resources":[{"uid":"b","r":1.50,"egresses":[${egress}]}]}`,
      putResource('b'),
      putEgress('b', 't', { egressConfig: { retry: 1 } }),
    );
    for (const kept of ['"e":18446744073709551615', '"r":1.50', '{"retry":1,"later":"json"}'])
      expect(json).toContain(kept);
    expect(json).not.toContain('replyUrl');
    expect(after(json, { type: 'removeResource', uid: 'b' })).toBe('{"trustBundles":["pem"],"top":9007199254740993}');
  });

  it('finds an egress in any resource', () => {
    const moved = after('', putResource('a'), putResource('b'), putEgress('a', 't'), putEgress('b', 't'));
    expect(JSON.parse(moved).resources).toEqual([resourceOf('a'), resourceOf('b', { egresses: [egressOf('t')] })]);
    expect(after(moved, { type: 'removeEgress', uid: 't' })).toBe(after('', putResource('a'), putResource('b')));
  });

  it('replaces what an earlier object of the same name left behind', () => {
    const named = { reference: { namespace: 'shop', name: 'a' } };
    const puts = [putResource('old', named), putResource('b', named)];
    const json = after('', ...puts, putEgress('b', 'earlier', named), putEgress('b', 't', named));
    expect(JSON.parse(json).resources).toEqual([resourceOf('b', { ...named, egresses: [egressOf('t', named)] })]);
  });

  it('counts the other keys of the ConfigMap, and may always shrink', () => {
    const json = after('', putResource('b', { topics: ['long'] }));
    const { document } = parseVersion({ ...holding(json), data: { notes: 'x'.repeat(2 ** 20 - json.length) } });
    expect(document.plan(putEgress('b', 't')).state).toBe('full');
    expect(document.plan(putResource('b')).state).toBe('due');
  });
});

describe('reading', () => {
  it.each([
    ['{"resources":[', {}],
    ['null', {}],
    [Buffer.from([0x08, 0xff]), {}],
    ['{"generation":"-1","trustBundles":3,"x":1}', { x: 1 }],
    ['{"resources":[7,{"uid":"a","topics":{}},{"uid":"b"}]}', { resources: [{ uid: 'b' }] }],
    ['{"resources":[{"egresses":[{"egressConfig":{"retry":"x"}},{}]}]}', { resources: [{ egresses: [{}] }] }],
  ])('drops only what is corrupt of %s', (json, left) => {
    const { damaged, document } = parseVersion(holding(json));
    expect({ damaged, left: document.fields }).toEqual({ damaged: true, left });
  });

  it.each(['', '{}', '\ufeff{\r\n"generation": 7, "resources": null}\r\n'])('takes %j as sound', (json) => {
    expect(parseVersion(holding(json)).damaged).toBe(false);
  });

  it('parses a version once, and again if a restore of etcd reuses its resourceVersion', () => {
    const versions = new ContractVersions();
    const read = (resourceVersion, json = '{}') => versions.of({ metadata: { resourceVersion }, ...holding(json) });
    const first = read('1');
    expect(read('1')).toBe(first);
    expect(read('2')).not.toBe(first);
    expect(read('2', '{"generation":5}').generation).toBe(5n);
  });
});
