import { redactor } from '@keelson/injection';
import { Secret } from '@keelson/kube/kinds';
import { ManualClock } from '@keelson/testing';
import { describe, expect, it } from 'vitest';
import { ControllerJournal } from './controller-journal.js';
import { BOUNDS } from './records.js';
import { RunHistory } from './run-history.js';

const times = (count, each) => Array.from({ length: count }, (_, index) => each(index));
const changeOf = (name, resourceVersion = '1') => {
  const object = { apiVersion: 'v1', kind: 'ConfigMap', name };
  return { type: 'dependency', object, change: 'changed', paths: ['data.a'], uid: name, resourceVersion };
};

function setUp(keys = [], subject = {}) {
  const clock = new ManualClock();
  const journal = new ControllerJournal(
    { name: 'test', cache: { covers: () => true, get() {} }, keys: () => keys, ...subject },
    clock,
    {
      healthy: new RunHistory(),
      failing: new RunHistory(),
    },
  );
  let runs = 0;
  const run = (key, { result = 'success', error, work } = {}) => {
    const recorder = journal.begin(key);
    work?.(recorder);
    const record = recorder.close(String(++runs), { waitedMs: 0, durationMs: 0, result, error });
    journal.end(key, record);
    return record;
  };
  return { clock, journal, run };
}

describe('a run', () => {
  it('counts equal causes, and one change only once', () => {
    const { journal, run } = setUp();
    times(20, (n) => times(2, () => journal.enqueued('a', changeOf('x', String(n)))));
    const versions = times(BOUNDS.versions, (n) => String(12 + n));
    expect(run('a').causes).toMatchObject([{ count: 20, resourceVersion: '19', versions }]);
  });

  it('keeps its first causes, and the first of any other type', () => {
    const { journal, run } = setUp();
    times(100, (n) => journal.enqueued('a', changeOf(`x${n}`)));
    journal.enqueued('a', { type: 'resync' });
    const { causes, omitted } = run('a');
    expect([causes.length, causes.at(-1).type, omitted.causes]).toEqual([33, 'resync', 68]);
  });

  it.each(['timer', 'retry'])('keeps the %s that was due when a loop held it back', (type) => {
    const { clock, journal, run } = setUp();
    journal.delayed('a', 100, type);
    clock.advance(100);
    const at = clock.now();
    journal.delayed('a', 1000, 'loop');
    expect(journal.status('a')).toMatchObject({ state: 'idle', next: { type: 'loop' } });
    clock.advance(1000);
    expect(run('a').causes).toMatchObject([{ type, at, count: 1 }]);
  });

  it('keeps its first reads and writes, and the start of its error', () => {
    const work = (recorder) =>
      times(100, (n) => {
        recorder.read({ kind: 'ConfigMap', query: String(n).padEnd(5000), how: 'live' });
        recorder.wrote({ verb: 'create', object: { kind: 'ConfigMap', name: `x${n}` }, result: 'refused' });
      });
    const { reads, writes, omitted, error } = setUp().run('a', { work, result: 'error', error: 'x'.repeat(5000) });
    expect([reads.length, reads[0].query.length, writes.length, error.length]).toEqual([64, 400, 32, 1000]);
    expect(omitted).toEqual({ causes: 0, reads: 36, writes: 68 });
  });
});

describe('the journal', () => {
  const filling = BOUNDS.entries / 4;

  it('keeps the last runs of a key, which crowd out no other', () => {
    const { journal, run } = setUp();
    run('quiet');
    times(filling + 10, () => run('busy'));
    expect(journal.runs('busy').map(({ id }) => Number(id))).toEqual(times(10, (n) => filling + 11 - n));
    expect(journal.runs('quiet')).toHaveLength(1);
  });

  it('drops the healthy keys that ran longest ago, and no failing key for them', () => {
    const { journal, run } = setUp(['k0']);
    run('failing', { result: 'error', error: 'broken' });
    times(filling + 5, (n) => run(`k${n}`));
    expect(['failing', 'k0', 'k4', 'k5'].map((key) => journal.runs(key).length)).toEqual([1, 0, 0, 1]);
    expect([...journal.keys()]).toHaveLength(filling + 2);
  });

  it('bounds the runs of failing keys too, and still says why each fails', () => {
    const { journal, run } = setUp();
    run('healthy');
    times(filling, (n) => run(`k${n}`, { result: 'error', error: 'x'.repeat(300) }));
    expect([journal.runs('k0').length, journal.runs('healthy').length]).toEqual([0, 1]);
    expect(journal.status('k0')).toMatchObject({ failures: 1, error: `${'x'.repeat(199)}…` });
  });

  it('keeps no key without an object beyond its runs, unless it will run again', () => {
    const { journal, run } = setUp([], { cache: undefined });
    journal.delayed('retried', 1000, 'retry');
    journal.end('retried', { causes: [], reads: [], writes: [], result: 'error', error: 'broken' });
    times(filling * 2, (n) => run(`k${n}`, { result: 'permanent', error: 'broken' }));
    expect([...journal.keys()].length).toBeLessThan(filling);
    expect(journal.status('retried')).toMatchObject({ failures: 1, error: 'broken' });
  });

  it('releases a key that has gone, unless it comes back', () => {
    const { clock, journal, run } = setUp();
    for (const key of ['gone', 'back']) {
      run(key, { result: 'permanent', error: 'broken' });
      journal.release(key);
    }
    run('back');
    clock.advance(BOUNDS.goneMs - 1);
    expect([journal.runs('gone').length, journal.status('gone').failures]).toEqual([1, 0]);
    clock.advance(1);
    expect([[...journal.keys()], clock.pending]).toEqual([['back'], 0]);
  });
});

describe('an error message', () => {
  const recorded = (error, value) => {
    redactor.remember(Secret, { stringData: { value } });
    return setUp().run('a', { result: 'error', error }).error;
  };

  it('shows no start of a value that the bound cuts', () => {
    expect(recorded(`${'.'.repeat(996)}hunter2`, 'hunter2')).not.toContain('h');
  });

  it('shows none either when what is hidden before makes room', () => {
    redactor.remember(Secret, { stringData: { long: 'x'.repeat(1001) } });
    expect(recorded(`${'x'.repeat(1001)}, quick-brown`, 'quick-brown')).toBe('(not shown), (not shown)');
  });
});
