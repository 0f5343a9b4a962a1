import { expect, it } from 'vitest';
import { dependencyNodes, fold } from './graph-nodes.js';

const map = (name, missing = false) => ({ apiVersion: 'v1', kind: 'ConfigMap', name, missing });
const read = (query, objects, total = objects.length) => ({ kind: 'ConfigMap', query, objects, total });
const nodesOf = (...dependencies) => dependencyNodes({ dependencies });
const names = (nodes) => nodes.map(({ name }) => name);

it('draws an object once, and a selector that matches nothing', () => {
  const nodes = nodesOf(
    read('a', [map('a')]),
    { ...read('app=a', [], 1), repeated: 1 },
    read('app=b', []),
    read('its value', []),
  );
  expect(names(nodes)).toEqual(['a', 'Nothing matches', 'its value']);
});

it('keeps a missing object in view, and counts all that a fold hides', () => {
  const listed = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => map(name));
  const nodes = nodesOf(read('app=web', listed, 1000), read('z', [map('z', true)]));
  expect(names(fold(nodes, false))).toEqual(['z', 'a', 'b', 'c', 'd', '996 more']);
  expect(names(fold(nodes, true)).slice(-3)).toEqual(['f', '994 more', 'Show fewer']);
});
