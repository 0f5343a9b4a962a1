import { stripVTControlCharacters } from 'node:util';
import { expect, it } from 'vitest';
import { formatExplanation } from './text.js';

const now = Date.parse('2030-01-01T00:10:00Z');
const ref = (kind, name) => ({ apiVersion: 'v1', kind, namespace: 'shop', name });
const none = { causes: 0, reads: 0, writes: 0 };

const failed = {
  id: 'a-2',
  startedAt: now - 3000,
  waitedMs: 2,
  durationMs: 1400,
  causes: [
    { type: 'dependency', object: ref('ConfigMap', 'pages'), change: 'changed', paths: ['data.a', 'data.b'], count: 2 },
    {
      type: 'own',
      object: ref('Site', 'hello'),
      change: 'changed',
      paths: ['a', 'b'].map((name) => `spec.template.spec.containers[name=${name}].image`),
      count: 1,
    },
    { type: 'retry', count: 1 },
  ],
  reads: [
    { kind: 'ConfigMap', query: 'shop/pages', how: 'tracked' },
    { kind: 'ConfigMap', query: 'shop/pages', how: 'untracked' },
    { kind: 'Node', query: 'a', how: 'live' },
  ],
  writes: [{ verb: 'update', subresource: 'status', object: ref('Site', 'hello'), result: 'refused' }],
  omitted: { ...none, reads: 3 },
  result: 'error',
  error: 'No route',
};

const key = {
  controller: 'site',
  key: 'shop/hello',
  owner: { self: true },
  state: 'idle',
  next: { at: now + 20_000, type: 'retry' },
  failures: 2,
  loop: { type: 'fight', paths: ['spec.replicas'], manager: 'autoscaler' },
  runs: [failed, failed],
  dependencies: [
    { kind: 'ConfigMap', query: 'shop/pages', objects: [{ ...ref('ConfigMap', 'pages'), missing: false }], total: 1 },
    { kind: 'Secret', query: 'shop/tls', objects: [{ ...ref('Secret', 'tls'), missing: true }], total: 0 },
    { kind: 'Pod', query: 'app=web in shop', objects: [{ ...ref('Pod', 'a'), missing: false }], total: 3 },
  ],
};

const site = {
  version: 1,
  now,
  replica: 'site-0_ab',
  object: { ...ref('Site', 'hello'), found: true, deleting: false },
  conditions: [
    { type: 'Deployed', status: 'True' },
    {
      type: 'Ready',
      status: 'False',
      reason: 'NotFound',
      message: 'No tls',
      lastTransitionTime: '2030-01-01T00:05:00Z',
    },
  ],
  keys: [key],
  dependants: [{ controller: 'route', key: 'shop/www', object: ref('Route', 'www') }],
  dependantsTotal: 2,
  bindings: [{ binding: ref('SQLBinding', 'db'), added: ['volume db'] }],
};

const printed = (explanation, colour = false) => formatExplanation(explanation, { colour, runs: 1 });

it('prints every part of an explanation', () => {
  expect(printed(site)).toMatchInlineSnapshot(`
    "Site shop/hello is not Ready

    Conditions
      Deployed  True
      Ready     False  for 5 min  NotFound: No tls

    Bindings
      SQLBinding shop/db
        volume db

    Controller site
      Loop: This controller and autoscaler keep undoing each other at spec.replicas, so it is slowed down.
      Next retry in 20 s, after 2 failures in a row.

      Depends on
        ✓ ConfigMap shop/pages
        ✗ Secret shop/tls  missing
        ✓ Pod app=web in shop  3 objects
            shop/a
            and 2 more

      Last runs
        ✗ failed 3 s ago  waited 2 ms, ran 1.4 s, run a-2
          because  ConfigMap shop/pages changed (2 times): data.a, data.b
                   it changed:
                     spec.template.spec.containers[name=a].image
                     spec.template.spec.containers[name=b].image
                   a retry after a failure
          read     ConfigMap shop/pages
                   Node a (live)
                   and 3 more
          wrote    update status of Site shop/hello (refused)
          error    No route
        and 1 earlier: add --runs 2

    Needed by
      Route shop/www  controller route
      and 1 more

    From replica site-0_ab
    "
  `);
});

it.each([
  ['Succeeded', 'True', 'has Succeeded'],
  ['Succeeded', 'False', 'has not Succeeded'],
  ['Deployed', 'True', 'is not Ready'],
])('sums up an object that is not Ready and whose %s is %s', (type, status, want) => {
  const conditions = [
    { type: 'Ready', status: 'False' },
    { type, status },
  ];
  expect(printed({ ...site, conditions }).split('\n')[0]).toBe(`Site shop/hello ${want}`);
});

it.each([
  ['self', 'This controller keeps waking itself at data.n'],
  ['fight', 'This controller and another writer keep undoing each other at data.n'],
])('tells a loop of type %s when no manager is known', (type, want) => {
  expect(printed({ ...site, keys: [{ ...key, loop: { type, paths: ['data.n'] } }] })).toContain(want);
});

it('lines up the same in colour', () => {
  expect(printed(site, true)).not.toBe(printed(site));
  expect(stripVTControlCharacters(printed(site, true))).toBe(printed(site));
});

it.each([
  [{ self: false, replica: 'site-1_cd' }, /Replica site-1_cd owns this key\.\n +For its runs, ask the pod site-1\./],
  [{ self: false }, /No replica is known to own this key/],
])('says who owns a key that this replica does not: %j', (owner, want) => {
  expect(printed({ ...site, keys: [{ ...key, owner }] })).toMatch(want);
});

it.each([
  [
    { stale: { since: now - 8000, cause: '3 caches have no watch.' } },
    'last known state, stale for 8 s. 3 caches have no watch.',
  ],
  [{ object: { ...site.object, deleting: true, finalizers: ['a.example/b'] } }, 'held by the finalizer a.example/b.'],
  [{ object: { ...site.object, found: false } }, 'Site shop/hello was deleted\n'],
  [{ object: { ...site.object, found: false }, keys: [] }, 'Site shop/hello is missing\n'],
  [{ object: { ...site.object, unselected: { selector: 'a=b', certain: true } } }, 'exists, but does not match a=b'],
  [
    { keys: [{ ...key, owner: { self: false, replica: 'b_1' }, dependencies: [] }] },
    'Depends on\n    Known only to the owner',
  ],
  [{ bindings: [], bindingsUnknown: true }, 'its bindings are unknown'],
])('says no more than is known of %j', (change, want) => {
  expect(printed({ ...site, ...change })).toContain(want);
});
