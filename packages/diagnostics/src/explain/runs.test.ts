import { expect, it } from 'vitest';
import { describeRuns } from './runs.js';

const object = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' };
const cause = (change, uid) => ({ type: 'dependency', object, change, uid, selector: 'owner=us', paths: [] });
const write = (verb, uid) => ({ verb, object, uid });

/** Takes runs oldest first, each as its causes and its writes. */
const changesIn = (...runs) =>
  describeRuns(runs.map(([causes, writes = []]) => ({ causes, writes })).toReversed())
    .toReversed()
    .flatMap(({ causes }) => causes.map(({ change }) => change));

it('tells an object that lost its label from one that was deleted, by what came after', () => {
  expect(changesIn([[cause('deleted', 'a')], [write('patch', 'a')]], [[cause('added', 'a')]])).toEqual([
    'unselected',
    'selected',
  ]);
  expect(changesIn([[cause('deleted', 'a')], [write('patch', 'b')]], [[cause('added', 'b')]])).toEqual([
    'deleted',
    'added',
  ]);
  expect(changesIn([[], [write('delete', 'a')]], [[cause('deleted', 'a')]])).toEqual(['deleted']);
});

it('leaves it open where nothing tells', () => {
  expect(changesIn([[cause('deleted', 'a')], [write('patch', undefined)]])).toEqual(['gone']);
  expect(changesIn([[{ ...cause('deleted', 'a'), selector: undefined }]])).toEqual(['deleted']);
});
