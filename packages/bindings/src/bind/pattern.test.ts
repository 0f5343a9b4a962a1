import { expect, it } from 'vitest';
import { parseJsonPath } from './jsonpath.js';
import { expand } from './pattern.js';

const object = {
  list: [
    { n: 1, s: 'a', on: true },
    { n: 2, s: "b']" },
    { n: 3, s: 'c', inner: { list: [{ n: 4 }] } },
  ],
  map: { z: { n: 5 }, 'a.b': { n: 6 }, 'with-dash': { n: 7 }, '*': { n: 8 } },
};

it.each([
  ['$', ['']],
  ['.list[*]', ['list/0', 'list/1', 'list/2']],
  ['{ $.list[1] }', ['list/1']],
  ['.list[-1]', ['list/2']],
  ['.list[7]', []],
  ['.list[1:]', ['list/1', 'list/2']],
  ['.list[:-1]', ['list/0', 'list/1']],
  ['.list[0:0]', []],
  ['.list[::2]', ['list/0', 'list/2']],
  ['.list[2, 0, 2]', ['list/2', 'list/0']],
  ['.map.*', ['map/*', 'map/a.b', 'map/with-dash', 'map/z']],
  ['.map.with-dash', ['map/with-dash']],
  ['.map.a\\.b', ['map/a.b']],
  [`['map']["a.b",'*']`, ['map/a.b', 'map/*']],
  ['.map[0]', []],
  ['.map.constructor', []],
  ['..list[0]', ['list/0', 'list/2/inner/list/0']],
  ['..[?(@.n == 4)]', ['list/2/inner/list/0']],
  ['.list[?(@.inner.list)]', ['list/2']],
  ['.list[?(@.on==true)]', ['list/0']],
  [`.list[?(@.s=="b']")]`, ['list/1']],
  [".list[?(@.s != 'a')]", ['list/1', 'list/2']],
  ['.list[?(@.n < 2)]', ['list/0']],
  ['.list[?(@.n <= 2)]', ['list/0', 'list/1']],
  ['.list[?(@.n > 2)]', ['list/2']],
  ['.list[?(@.n >= 2.0)]', ['list/1', 'list/2']],
  [".list[?(@.n > '0')]", []],
])('follows the JSONPath %s', (path, wanted) => {
  expect(expand(object, path).map((place) => place.join('/'))).toEqual(wanted);
});

it('takes a field named "*" that a wildcard finds for a field', () => {
  expect(expand(object, ['map', '*'])).toEqual(expand(object, '.map.*'));
});

it.each([
  ['', 'expected "." or "[" at character 1'],
  ['spec.containers', 'expected "." or "[" at character 1'],
  ['.spec.', 'expected the name of a field at character 7'],
  ['.a[*', 'expected "]" at character 5'],
  ['{.a', 'expected "}" at character 4'],
  ['.a[::0]', 'expected "]" at character 6'],
  ['.a[(@.length-1)]', 'expected an index, a quoted name or "*" at character 4'],
  ['.a[?(@.b == c())]', 'expected a quoted string, a number, true or false at character 13'],
  ['.a[?(@.b && @.c)]', 'expected a comparison or ")" at character 9'],
  ['.a'.repeat(257), 'expected at most 512 characters'],
])('says what is wrong with the JSONPath of case %#', (path, message) => {
  expect(() => parseJsonPath(path)).toThrow(message);
});
