import type { Settings } from '@keelson/injection';
import { Deployment, Job } from '@keelson/kube/kinds';
import { ManualClock } from '@keelson/testing';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import type { Entry } from './entries.js';
import { Scope, STEP_MS, type Notices } from './scope.js';

const settings = { systemNamespace: 'ours' } as Settings;

/** Replicas that take turns to write one entry. */
function replicas(count: number) {
  const clock = new ManualClock();
  const scopes = Array.from({ length: count }, () => new Scope(clock, settings));
  for (const scope of scopes) scope.want({ kinds: [], namespaces: [] });
  const stored = { entry: {} as Entry, notices: {} as Notices };
  const write = (scope: Scope) => {
    const plan = scope.plan(stored.entry, stored.notices)!;
    Object.assign(stored, { entry: plan.fields, notices: plan.notices });
  };
  const listed = () => stored.entry.namespaceSelector?.matchExpressions?.[1]?.values ?? [];
  return { clock, scopes, stored, write, listed };
}

it('keeps what any replica has widened for 30 s, whatever the others do, and drops it in the end', () => {
  const step = fc.record({
    by: fc.nat(2),
    widen: fc.option(fc.constantFrom('a', 'b'), { freq: 2 }),
    waitMs: fc.constantFrom(0, 1000, STEP_MS - 1, STEP_MS),
  });
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    const { clock, scopes, stored, write, listed } = replicas(3);
    const promised = new Map<string, number>();
    for (const { by, widen, waitMs } of steps) {
      clock.advance(waitMs);
      const scope = scopes[by]!;
      if (widen) promised.set(widen, clock.monotonic() + STEP_MS);
      if (!widen || !scope.hold({ kinds: [], namespaces: [widen] }, stored.entry, stored.notices)) write(scope);
      const due = [...promised].filter(([, until]) => until > clock.monotonic()).map(([namespace]) => namespace);
      expect(listed()).toEqual(expect.arrayContaining(due));
    }
    for (let round = 0; round < 5; round++) {
      clock.advance(STEP_MS);
      scopes.forEach(write);
    }
    expect([listed(), stored.notices]).toEqual([['ours'], {}]);
  });
  fc.assert(property, { seed: 2, numRuns: 200 });
});

it('never lets a replica with an older view remove what another wants', () => {
  const { clock, scopes, write, listed } = replicas(2);
  const [ahead, behind] = scopes as [Scope, Scope];
  ahead.want({ kinds: [], namespaces: ['shop'] });

  for (let round = 0; round < 10; round++) {
    write(ahead);
    clock.advance(STEP_MS);
    write(behind);
    expect(listed()).toEqual(['shop']);
  }
});

it('registers each kind with its operations, and no wildcard, subresource or impossible namespace', () => {
  const { scopes, stored, write, listed } = replicas(1);
  const odd = ['*', 'pods/status', ''].map((plural) => ({ group: '', version: 'v1', plural }));
  scopes[0]!.want({
    kinds: [Deployment, { ...Job, operations: ['CREATE'] }, ...odd],
    namespaces: ['shop', 'kube-system', 'ours', '', 'no spaces'],
  });

  write(scopes[0]!);

  expect(listed()).toEqual(['shop']);
  expect(stored.entry.rules).toMatchObject([
    { resources: ['deployments'], operations: ['CREATE', 'UPDATE'] },
    { resources: ['jobs'], operations: ['CREATE'] },
  ]);
});
