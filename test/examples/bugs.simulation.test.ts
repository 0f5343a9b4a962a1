import { provide } from 'keelson';
import { ConfigMap } from 'keelson/kinds';
import { created, deleted, objectOf, runRow, simulate, updated } from 'keelson/testing';
import { describe, expect, it, vi } from 'vitest';
import { Cloud, cloud } from '../../examples/bugs/cloud.js';
import * as countedTwice from '../../examples/bugs/counted-twice.js';
import * as deleteByName from '../../examples/bugs/delete-by-name.js';
import * as earlyStatus from '../../examples/bugs/early-status.js';
import { Store } from '../../examples/bugs/kinds.js';
import * as lateFinalizer from '../../examples/bugs/late-finalizer.js';
import * as lostUpdate from '../../examples/bugs/lost-update.js';
import * as missedDeletion from '../../examples/bugs/missed-deletion.js';
import * as randomChildName from '../../examples/bugs/random-child-name.js';
import * as stateInMemory from '../../examples/bugs/state-in-memory.js';
import { key as metadata, photos } from '../../examples/bugs/story.js';
import * as stuckFinalizer from '../../examples/bugs/stuck-finalizer.js';
import * as unrepeatableCreate from '../../examples/bugs/unrepeatable-create.js';
import * as untrackedRead from '../../examples/bugs/untracked-read.js';
import { SEEDS } from '../../packages/testing/src/simulation/fixtures/seeds.js';

const store = objectOf(Store, photos);
const map = (name, data) => objectOf(ConfigMap, { metadata: { name }, data });
const status = (fields) => updated(Store, { metadata, status: fields });
const child = created(ConfigMap, { metadata, data: { size: '10' } });
const deletion = { afterSettling: (cluster) => cluster.client(Store).delete(metadata) };

/** `happy` is the row that the bug passes, and `disks` what the cloud then holds. `says` is the harm that is found. */
const bugs = [
  {
    title: 'a side effect before the finalizer',
    ...lateFinalizer,
    happy: { ...deletion, want: { changes: [deleted(Store, metadata)] } },
    found: { fault: 'lag', check: 'same-end', says: /\+.*default\/photos/ },
  },
  {
    title: 'a child with a random name',
    ...randomChildName,
    happy: {
      want: { changes: [created(ConfigMap, { metadata: { generateName: 'photos-' } }), status({ id: /^photos-/ })] },
    },
    found: { fault: 'crash', check: 'no-extra-child', says: /ConfigMap default\/photos-/ },
  },
  {
    title: 'status set before the work',
    ...earlyStatus,
    happy: { want: { changes: [child, status({ size: 10 })] } },
    found: {
      fault: 'server-error',
      check: 'same-end',
      first: 'repairs-child',
      says: /ConfigMap default\/photos (is missing|differs)/,
    },
  },
  {
    title: 'a dependency read without tracking',
    ...untrackedRead,
    happy: { objects: [store, map('limits', { size: '5' })], want: { changes: [status({ size: 5 })] } },
    found: { fault: 'lag', check: 'same-end', says: /- +size: 5\n.*\+ +size: 10/ },
  },
  {
    title: 'a delete without a UID check',
    ...deleteByName,
    happy: {
      objects: [objectOf(Store, { ...photos, metadata: { ...metadata, labels: { [deleteByName.EXPIRED]: 'true' } } })],
      want: { changes: [deleted(Store, metadata)] },
    },
    // A delete that is slow to arrive is enough, so the fault is shrunk away.
    found: { fault: 'lag', shrunk: [], check: 'same-end', says: /Store default\/photos is missing/ },
  },
  {
    title: 'state kept only in memory',
    ...stateInMemory,
    happy: { want: { changes: [status({ size: 10 })] } },
    disks: [{ name: 'default/photos', size: 10 }],
    found: { fault: 'crash', check: 'same-end', says: /\+.*default\/photos/ },
  },
  {
    title: 'a create that cannot be repeated',
    ...unrepeatableCreate,
    happy: { want: { changes: [child, status({ id: 'photos', conditions: [{ type: 'Ready', status: 'True' }] })] } },
    found: { fault: 'lost-reply', check: 'no-failing-key', says: /still fails: The name photos is taken/ },
  },
  {
    title: 'a total that is added to',
    ...countedTwice,
    happy: {
      objects: [store, map('usage', { total: '0' })],
      want: { changes: [updated(ConfigMap, map('usage', { total: '10' })), status({ size: 10 })] },
    },
    found: { fault: 'lost-reply', check: 'same-end', says: /\+ +total: "[34]0"/ },
  },
  {
    title: 'clean-up on the news of a deletion',
    ...missedDeletion,
    happy: { ...deletion, want: {} },
    found: { fault: 'crash', check: 'same-end', says: /\+.*default\/photos/ },
  },
  {
    title: 'clean-up that cannot be repeated',
    ...stuckFinalizer,
    happy: { ...deletion, want: { changes: [deleted(Store, metadata)] } },
    found: { fault: 'crash', check: 'no-failing-key', says: /default\/photos in \w+ still fails/ },
  },
  {
    title: 'a patch made from a stale read',
    ...lostUpdate,
    happy: {
      objects: [store, map('index', { stores: 'music' })],
      want: { changes: [updated(ConfigMap, map('index', { stores: 'music photos' })), status({ id: 'photos' })] },
    },
    found: { fault: 'lag', check: 'invariant', says: /is in the index/ },
  },
];

describe.each(bugs)('$title', ({ buggy, mended, story, happy, disks = [], found }) => {
  const { fault, shrunk = [fault], check, first = check, says } = found;

  it('passes its happy-path test', async () => {
    const fake = new Cloud();
    const create = vi.spyOn(fake, 'create');
    await runRow(buggy, { objects: [store], overrides: provide(cloud, { value: fake }), ...happy });
    expect(create).toHaveBeenCalledTimes(story.outside ? 1 : 0);
    expect(fake.disks).toMatchObject(disks);
  });

  it(`is found by ${check}, given only ${fault}`, async () => {
    const error = await simulate({ ...story, controllers: buggy, faults: [fault] }).catch((thrown) => thrown);
    expect(error).toMatchObject({ check, faults: shrunk, message: expect.stringMatching(says) });
  });

  it('is found without a hint, and its twin passes', async () => {
    const seeds = SEEDS / 5;
    await expect(simulate({ ...story, controllers: buggy })).rejects.toMatchObject({ check: first });
    await expect(simulate({ ...story, controllers: mended, seeds })).resolves.toMatchObject({ runs: seeds });
  });
});
