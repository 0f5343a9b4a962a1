// Builds the graph of one garden, and at each SIGUSR2 measures it and prints the figures as JSON.
import assert from 'node:assert/strict';
import { systemClock } from '@keelson/kube';
import { GardenGraph } from '../../packages/gardener/src/authorizer/graph/garden-graph.js';
import { decide, SEED_USER_PREFIX, SEEDS_GROUP } from '../../packages/gardener/src/authorizer/rules/index.js';
import type { Review } from '../../packages/gardener/src/authorizer/rules/index.js';
import { median } from '../harness/results.js';
import type { Sample } from '../harness/suite.js';
import { binding, garden, IDLE_SEED, namespaceOf, seed, seedOf, shoot } from './population.js';

const [BATCHES, BATCH] = [20, 200];
const shoots = Number(process.argv[2]);
const graph = new GardenGraph(systemClock);

function retainedBytes(): number {
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}

let turn = 0;
/** A prime stride visits every Shoot and no two neighbours in a row, so the processor's cache gets no help. */
const nextShoot = (): number => (turn++ * 7919) % shoots;

/** Microseconds for each input, in the median batch. Inputs are parsed, as real ones are, but not on the clock. */
function cost<T>(make: (index: number) => T, work: (input: T) => void): number {
  const batches = Array.from({ length: BATCHES }, () => {
    const inputs = JSON.parse(JSON.stringify(Array.from({ length: BATCH }, () => make(nextShoot())))) as T[];
    const began = performance.now();
    for (const input of inputs) work(input);
    return ((performance.now() - began) * 1000) / BATCH;
  });
  return median(batches);
}

type Attributes = Review['resourceAttributes'];

const decision = (allowed: boolean, target: (index: number) => Attributes): number =>
  cost(
    (index): Review => ({
      user: SEED_USER_PREFIX + (allowed ? seedOf(index) : IDLE_SEED),
      groups: [SEEDS_GROUP, 'system:authenticated'],
      resourceAttributes: { verb: 'get', ...target(index) },
    }),
    (review) => assert.equal(decide(review, graph, { seedRestrictionDeployed: false }).allowed, allowed),
  );

const own = (index: number): Attributes => ({
  resource: 'secrets',
  namespace: namespaceOf(index),
  name: `shoot${index}.monitoring`,
});
const shared = (index: number): Attributes =>
  index % 2 === 0
    ? { group: 'core.gardener.cloud', resource: 'cloudprofiles', name: 'shared' }
    : { resource: 'secrets', namespace: 'garden', name: 'shared' };

type Stored = Parameters<GardenGraph['put']>[0];

/** Each change is undone at once, so that the garden keeps its size, and each counts as an update. */
const thereAndBack = (make: (index: number) => [there: Stored, back: Stored]): number =>
  cost(make, (versions) => versions.forEach((version) => graph.put(version))) / 2;

const remake = (make: (index: number) => Stored): number =>
  cost(make, (object) => {
    graph.remove(object);
    graph.put(object);
  }) / 2;

const measure = (): Sample => ({
  ownAllowed: decision(true, own),
  ownRefused: decision(false, own),
  sharedAllowed: decision(true, shared),
  sharedRefused: decision(false, shared),
  unchanged: cost(shoot, (object) => graph.put(object)),
  move: thereAndBack((index) => [shoot(index, IDLE_SEED), shoot(index)]),
  remakeShoot: remake(shoot),
  remakeSeed: remake((index) => seed(seedOf(index))),
  rebind: thereAndBack(() => [binding('garden-great', 'other'), binding('garden-great')]),
});

const before = retainedBytes();
for (const object of garden(shoots)) graph.put(object);
graph.isCurrent = (): boolean => true;
const heap = (retainedBytes() - before) / shoots / 1000;
measure();

let runs = 0;
process.on('SIGUSR2', () => console.log(`run ${++runs} ${JSON.stringify({ ...measure(), heap })}`));
// A signal handler does not keep a process alive.
setInterval(() => {}, 60_000);
console.log('ready');
