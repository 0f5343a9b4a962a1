import { Cluster, isConflict } from '@keelson/kube';
import { MemoryServer } from '@keelson/testing';
import { expect, it } from 'vitest';
import { testKind } from '../fixtures/harness.js';
import { ObjectWriter } from './writer.js';

const Thing = testKind('Thing');

it.each([
  { title: 'joins a newer status in other fields', theirs: { notes: { other: 'x' } }, phase: 'claimed' },
  { title: 'joins a newer status that agrees', theirs: { notes: { phase: 'claimed' } }, phase: 'claimed' },
  { title: 'never undoes a newer value', theirs: { notes: { phase: 'created' } }, phase: 'created' },
])('a status from a stale object $title', async ({ theirs, phase }) => {
  const client = new Cluster({ transport: new MemoryServer({ kinds: [Thing] }).transport() }).client(Thing);
  const stale = await client.create({ metadata: { namespace: 'default', name: 'a' } });
  await client.patchStatus(stale.metadata, { status: theirs });
  const refused = await new ObjectWriter(stale, () => client)
    .setStatus({ notes: { phase: 'claimed' } })
    .then(() => false, isConflict);
  expect(refused).toBe(phase === 'created');
  expect((await client.get(stale.metadata)).status.notes).toEqual({ ...theirs.notes, phase });
});
