import { provide } from '@keelson/injection';
import { Secret } from '@keelson/kube/kinds';
import { simulate } from '@keelson/testing';
import { expect, it } from 'vitest';
import { SEEDS } from '../../testing/src/simulation/fixtures/seeds.js';
import { disk, parse } from './files.js';
import { keeperOf } from './keeper.js';
import { specOf } from './spec.js';

/** The two scenarios share them. */
const seeds = Math.ceil(SEEDS / 2);
const key = (name) => ({ namespace: 'default', name });
const encode = (data) => Object.fromEntries(Object.entries(data).map(([name, value]) => [name, btoa(value)]));
const keeper = (name, request) => keeperOf(specOf({ secret: `default/${name}`, ...request }, '/'));
const textOf = (secret) =>
  Object.entries(secret?.data ?? {})
    .map(([name, value]) => `${name}=${atob(value)}`)
    .join();

it('keeps copies of a Secret, replaces one that is immutable, and leaves alone what it did not make', async () => {
  const fromSecret = 'default/origin';
  const deleters = new WeakMap();
  const { runs } = await simulate({
    controllers: [keeper('copy', { fromSecret, recreate: true }), keeper('foreign', { fromSecret, recreate: true })],
    seeds,
    // Longer than the minute after which each Secret is checked again.
    quietMs: 70_000,
    expectedErrors: ['default/foreign exists'],
    objects: [{ apiVersion: 'v1', kind: 'Secret', metadata: key('foreign'), data: encode({ theirs: '1' }) }],
    async scenario(user) {
      const secrets = user.client(Secret);
      await secrets.create({ metadata: key('origin'), data: encode({ a: '1', b: '1' }) });
      await user.settle();
      await secrets.delete(key('copy'));
      await secrets.patch(key('origin'), { data: { ...encode({ a: '2' }), b: null } });
      await user.settle();
      await secrets.patch(key('copy'), { metadata: { labels: { team: 'a' } }, immutable: true });
      await secrets.patch(key('origin'), { data: encode({ a: '3' }) });
    },
    // Only the process that deleted a Secret knows these of it. An invariant judges them.
    normalize(object) {
      delete object.metadata.labels;
      delete object.immutable;
    },
    invariants: {
      always: {
        'a process that replaces the copy keeps its labels and immutability'({ clock }, change) {
          if (change?.before?.immutable && !change.after) deleters.set(clock, change.user);
          if (!change?.after || change.before || change.user !== deleters.get(clock)) return;
          expect(change.after).toMatchObject({ metadata: { labels: { team: 'a' } }, immutable: true });
        },
        'the copy holds one whole version of its source': ({ get }) =>
          ['', 'a=1,b=1', 'a=2', 'a=3'].includes(textOf(get(Secret, key('copy')))),
        "another's Secret is untouched": ({ get }) => textOf(get(Secret, key('foreign'))) === 'theirs=1',
      },
      atEnd: { 'the copy is current': ({ get }) => textOf(get(Secret, key('copy'))) === 'a=3' },
    },
  });
  expect(runs).toBe(seeds);
});

/** One env file, which is written in place. */
const diskWith = (file) => ({
  look([spec]) {
    const identity = { source: spec.path, identity: 'file', sourceIdentity: 'file', inVolume: false };
    return Promise.resolve([{ ...spec, ...identity, stamp: file.text, modifiedAt: Infinity }]);
  },
  read: (sighting) => Promise.resolve(parse(sighting, Buffer.from(file.text), {})),
});

it('follows a file, repairs edits, and never publishes a file whose writer has stalled', async () => {
  const { runs } = await simulate({
    controllers: keeper('kept', { fromEnvFile: ['env'] }),
    seeds,
    // The file is polled twice a second, so quiet time is dear.
    quietMs: 10_000,
    outside: { create: () => ({ text: 'id=1\nkey=1\n' }), provide: (file) => provide(disk, { value: diskWith(file) }) },
    async scenario(user) {
      const secrets = user.client(Secret);
      await user.settle();
      await secrets.patch(key('kept'), { metadata: { labels: { team: 'a' } }, data: encode({ more: '1' }) });
      user.outside.text = 'id=2\n';
      await user.sleep(2000);
      user.outside.text = 'id=2\nkey=2\n';
    },
    invariants: {
      always: {
        'the Secret has both keys of one version': ({ get }) =>
          /^$|^id=(\d),key=\1(,more=1)?$/.test(textOf(get(Secret, key('kept')))),
      },
      atEnd: {
        'the Secret is current, and has its label'({ get }) {
          const kept = get(Secret, key('kept'));
          expect([textOf(kept), kept.metadata.labels]).toEqual(['id=2,key=2', { team: 'a' }]);
        },
      },
    },
  });
  expect(runs).toBe(seeds);
});
