import { describe, expect, it } from 'vitest';
import { ConditionMarks } from './conditions.js';

const set = { top: 'Ready', dependents: ['B', 'A'], informational: ['Note'], shape: 'knative' };
const failure = { permanent: false, message: 'boom' };

function run(mark, { before = [], ending = 'reconciled', now = 'now', ...changes } = {}) {
  const marks = new ConditionMarks({ ...set, ...changes }, before);
  mark(marks);
  return JSON.parse(JSON.stringify(marks.finish(ending, 3, now)));
}

const healthy = (c) => ['A', 'B'].forEach((type) => c.markTrue(type));
const wasHealthy = run(healthy, { now: 'then' });
const wasBroken = run((c) => c.markFalse('B', 'Old', 'old'), { before: wasHealthy });

describe('the top condition', () => {
  it.each([
    { title: 'starts Unknown', mark: () => {}, want: 'Unknown' },
    { title: 'waits for every dependent', mark: (c) => c.markTrue('A'), want: 'Unknown' },
    { title: 'is True with all dependents', mark: healthy, want: 'True' },
    { title: 'ignores informational ones', mark: (c) => [healthy(c), c.markFalse('Note', 'N', 'n')], want: 'True' },
    {
      title: 'prefers False to Unknown',
      mark: (c) => [c.markFalse('A', 'No', 'a'), c.markUnknown('B', 'Hm', 'b')],
      want: 'False No a',
    },
    {
      title: 'follows the declared order',
      mark: (c) => [c.markFalse('A', 'No', 'a'), c.markFalse('B', 'First', 'b')],
      want: 'False First b',
    },
    {
      title: 'drops the reason of a dependent that is no longer False',
      before: wasBroken,
      mark: (c) => c.markUnknown('B', 'Wait', 'b'),
      want: 'Unknown Wait b',
    },
    {
      title: 'cannot be marked True past a dependent',
      before: wasBroken,
      mark: (c) => c.markTrue('Ready'),
      want: 'False Old old',
    },
    {
      title: 'names an error',
      before: wasHealthy,
      mark: () => {},
      ending: failure,
      want: 'Unknown InternalError boom',
    },
    {
      title: 'is False after a permanent error',
      mark: healthy,
      ending: { ...failure, permanent: true },
      want: 'False InternalError boom',
    },
    {
      title: 'prefers a mark to an error',
      mark: (c) => c.markFalse('A', 'No', 'a'),
      ending: failure,
      want: 'False No a',
    },
    {
      title: 'prefers an error to an old mark',
      before: wasBroken,
      mark: () => {},
      ending: failure,
      want: 'False InternalError boom',
    },
    { title: 'alone, is True after a success', dependents: [], before: wasBroken, mark: () => {}, want: 'True' },
    {
      title: 'alone, stays while finalizing',
      dependents: [],
      before: wasBroken,
      mark: () => {},
      ending: 'unfinished',
      want: 'False Old old',
    },
  ])('$title', ({ title: _, mark, want, ...options }) => {
    const { status, reason, message } = run(mark, options).find(({ type }) => type === 'Ready');
    expect([status, reason, message].join(' ').trim()).toBe(want);
  });
});

describe('stored conditions', () => {
  it('move their time only with their status', () => {
    const after = run((c) => [c.markTrue('A', 'New', 'text'), c.markFalse('B', 'No', 'b')], { before: wasHealthy });
    expect(after.map(({ type, lastTransitionTime }) => `${type} ${lastTransitionTime}`)).toEqual([
      'A then',
      'B now',
      'Ready now',
    ]);
  });

  it("keep another controller's, and drop a cleared note", () => {
    const foreign = { type: 'Other', status: 'False', extra: 1 };
    const noted = run((c) => c.markTrue('Note'), { before: [foreign, ...wasHealthy] });
    expect(noted[2]).toMatchObject({ type: 'Note', severity: 'Info' });
    expect(run((c) => c.clear('Note'), { before: noted })).toEqual([
      wasHealthy[0],
      wasHealthy[1],
      foreign,
      wasHealthy[2],
    ]);
  });

  it('fill in what metav1 requires, and cut a message that it would refuse', () => {
    const [a, b] = run((c) => c.markFalse('B', 'No', 'x'.repeat(40_000)), { shape: 'metav1' });
    expect(a).toEqual({
      type: 'A',
      status: 'Unknown',
      reason: 'Pending',
      message: '',
      lastTransitionTime: 'now',
      observedGeneration: 3,
    });
    expect(b.message).toHaveLength(8192);
  });

  it('refuse a type that is not declared', () => {
    expect(() => run((c) => c.markTrue('Redy'))).toThrow('"Redy" is not declared');
  });
});
