import { describe, expect, it } from 'vitest';
import { deliveryOrderOf, egressConfigOf } from './delivery.js';
import { accountNameOf } from './identity.js';
import { startsAtLatest } from './offset-reset.js';

describe('delivery', () => {
  it.each([
    ['is absent with no sink, retry, timeout or format', { backoffDelay: 'PT1S' }, undefined],
    ['has a default delay', { retry: 1 }, { retry: 1, backoffPolicy: 'Exponential', backoffDelay: 700 }],
    [
      'takes a delay of zero',
      { retry: 3, backoffPolicy: 'linear', backoffDelay: 'PT0S' },
      { retry: 3, backoffPolicy: 'Linear', backoffDelay: 0 },
    ],
    ['takes null for absent', { retry: null, format: 'binary' }, { format: 'binary' }],
    ['reads every unit of time', { timeout: 'P1W1DT1H1M1,5S' }, { timeout: 694_861_500 }],
  ])('%s', (_, spec, wanted) => {
    expect(egressConfigOf(spec, undefined, 700)).toEqual(wanted);
  });

  it.each([
    ...['5s', 'P', 'PT', '-PT1S', 'PT1S ', 'P1S', 'P999999999Y', 5].map((timeout) => ({ timeout })),
    ...[-1, 1.5, '3', 2 ** 31].map((retry) => ({ retry })),
    { format: 'xml' },
    { backoffPolicy: 'cubic', retry: 1 },
  ])('refuses %j', (spec) => {
    expect(() => egressConfigOf(spec, undefined, 1)).toThrow(`spec.delivery.${Object.keys(spec)[0]} is`);
  });
});

it('reads the delivery order in any letter case', () => {
  const order = (text) => deliveryOrderOf({ annotations: { 'kafka.eventing.knative.dev/delivery.order': text } });
  expect([undefined, 'Ordered', 'UNORDERED'].map(order)).toEqual(['UNORDERED', 'ORDERED', 'UNORDERED']);
  expect(() => order('sorted')).toThrow('is "sorted"');
});

it('names the OIDC account as Knative does', () => {
  expect(accountNameOf('a'.repeat(29))).toBe(`${'a'.repeat(29)}-oidc-eventing.knative.dev-trigger`);
  expect(accountNameOf('a'.repeat(40))).toBe(`${'a'.repeat(31)}0d1e2f9341fd4e7b36eae867f9fe1714`);
});

it.each([
  [undefined, true],
  ['# auto.offset.reset=earliest\nfetch.min.bytes=1', true],
  ['auto.offset.reset=latest \r\n', true],
  ['a=b\r\n  auto.offset.reset : earliest\r\n', false],
])('reads auto.offset.reset of %j', (text, wanted) => {
  expect(startsAtLatest({ data: { 'config-kafka-broker-consumer.properties': text } })).toBe(wanted);
});
