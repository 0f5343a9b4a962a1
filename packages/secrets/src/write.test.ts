import { expect, it } from 'vitest';
import { write } from './write.js';

it('gives a replacement what the old Secret had, even if a later run must make it', async () => {
  const target = { namespace: 'a', name: 'b' };
  const old = { metadata: { ...target, uid: '1', labels: { team: 'a' } }, type: 'Opaque', immutable: true };
  const created = [];
  const secrets = {
    create: (secret, options) => Promise.resolve(options?.dryRun ? secret : (created.push(secret), secret)),
    delete: () => Promise.reject(new Error('The reply was lost')),
  };
  const events = { normal() {}, about: () => events };
  const writing = { spec: { target, adopt: true, recreate: true }, secrets, events, memory: {} };
  const wanted = { type: 'Opaque', data: { a: 'MQ==' } };
  await expect(write(old, wanted, writing)).rejects.toThrow('lost');
  await write(undefined, wanted, writing);
  await write(undefined, wanted, writing);
  const inherited = created.map(({ metadata, immutable }) => [metadata.labels, immutable]);
  expect(inherited).toEqual([
    [{ team: 'a' }, true],
    [undefined, undefined],
  ]);
});
