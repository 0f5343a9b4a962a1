import { ManualClock } from '@keelson/testing';
import { expect, it } from 'vitest';
import { bind } from '../bind/index.js';
import { ledgerAnnotation } from '../bind/record.js';
import { Replica, revision, workload } from '../fixtures/replica.js';
import { leftoversOf, toCarrier } from '../leftovers/leftovers.js';
import { shouldKeep } from './keep.js';
import { RESTORE_GRACE_MS } from './restore.js';

const HOUR = 3_600_000;
const entries = new Replica(revision(5)).catalog.selecting('shop', workload());
const creationTimestamp = new Date(new ManualClock().now()).toISOString();
const stored = (object, uid, generation = 1) => ({
  ...object,
  metadata: { ...object.metadata, uid, generation, creationTimestamp },
});

const admitted = (agoMs) => {
  const admittedAt = new Date(Date.parse(creationTimestamp) - agoMs).toISOString();
  return bind(workload(), [{ ...entries[0], revision: { ...entries[0].revision, admittedAt } }]).workload;
};
const sentByClient = (object) => {
  const fieldsV1 = { 'f:metadata': { 'f:annotations': { [`f:${ledgerAnnotation}`]: {} } } };
  return { ...object, metadata: { ...object.metadata, managedFields: [{ manager: 'restore', fieldsV1 }] } };
};

const boundAtCreation = admitted(HOUR);
const boundByUpdate = bind(stored(workload(), 'first'), entries).workload;
const withoutLedger = { ...boundAtCreation, metadata: workload().metadata };
const rendered = bind(workload(), [{ ...entries[0], revision: undefined }]).workload;
const fromAnotherCluster = bind(workload(), new Replica(revision(999)).catalog.selecting('shop', workload())).workload;

function afterDeletion() {
  const replica = new Replica(revision(5));
  replica.see(revision(6), 'deleted');
  return replica.catalog;
}

/** What is left of a stored workload's bindings when it is bound again at this age. */
function outcomeAt(ageMs, object, catalog = afterDeletion()) {
  const clock = new ManualClock();
  clock.advance(ageMs);
  return bind(object, [], { keep: shouldKeep({ catalog, clock }, 'shop', object) }).outcomes.get(entries[0].id).state;
}

it.for([
  ['was restored', stored(boundAtCreation, 'second'), 'kept', 'removed'],
  [
    'was restored seconds after its original was made',
    stored(sentByClient(admitted(3000)), 'second'),
    'kept',
    'removed',
  ],
  [
    'has a ledger with neither a UID nor a time',
    stored(bind(workload(), entries).workload, 'first'),
    'kept',
    'removed',
  ],
  ['was bound as it was created', stored(admitted(3000), 'first', 4), 'removed', 'removed'],
  ['was restored, and updated since', stored(boundByUpdate, 'second', 7), 'kept', 'removed'],
  ['was restored without its ledger', stored(withoutLedger, 'second'), 'kept', 'removed'],
  ['was bound under its present UID', stored(boundByUpdate, 'first', 2), 'removed', 'removed'],
  ['was rolled back to a bound template', stored(withoutLedger, 'first', 3), 'removed', 'removed'],
  ['was rendered', stored(rendered, 'second'), 'kept', 'kept'],
  ['names a version that this cluster has not reached', stored(fromAnotherCluster, 'second'), 'kept', 'kept'],
])('judges the absent binding of a workload that %s', ([, object, forAnHour, afterwards]) => {
  expect([outcomeAt(HOUR, object), outcomeAt(RESTORE_GRACE_MS, object)]).toEqual([forAnHour, afterwards]);
});

it('does not wait for a binding that exists and wants another workload', () => {
  const { catalog } = new Replica(revision(6, { subject: 'other' }));
  expect(outcomeAt(0, stored(boundAtCreation, 'second'), catalog)).toBe('removed');
});

it('keeps the binding of a new workload while the cache still shows its deletion, and no longer', () => {
  const { catalog } = new Replica(revision(6, { deleting: true }));
  const keep = shouldKeep({ catalog, clock: new ManualClock() }, 'shop', undefined);
  expect(bind(boundAtCreation, [], { keep }).changed).toBe(false);
  expect(outcomeAt(0, stored(boundAtCreation, 'second'), catalog)).toBe('removed');
});

it('has the sweeper write a lost ledger, so that the binding outlasts the next update', () => {
  const [catalog, clock, restored] = [afterDeletion(), new ManualClock(), stored(withoutLedger, 'second')];
  expect(leftoversOf(catalog, toCarrier(restored), clock.now())).toHaveLength(1);
  const settled = bind(restored, [], { keep: shouldKeep({ catalog, clock }, 'shop', restored) }).workload;
  expect(settled.spec).toEqual(restored.spec);
  expect(outcomeAt(HOUR, stored(settled, 'second', 2))).toBe('kept');
});
