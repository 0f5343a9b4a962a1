import { expect, it } from 'vitest';
import { parseWithoutManagedFields } from './managed-fields.js';

const managedFields = [{ manager: 'a', fieldsV1: { 'f:spec': {} } }];
const event = (metadata, spec) =>
  JSON.stringify({ type: 'ADDED', object: { metadata: { name: 'a', ...metadata }, spec } });

it("skips the managedFields of a watch event's object", () => {
  expect(parseWithoutManagedFields(event({ managedFields }, { b: [1] }))).toEqual(
    JSON.parse(event({ managedFields: true }, { b: [1] })),
  );
});

it.each([
  ['content of that name', event({ managedFields }, { a: 1, managedFields })],
  ['a bracket in a key', event({ managedFields: [{ fieldsV1: { 'k:{"name":"a]"}': {} } }] }, {})],
  ['text that is cut short', event({ managedFields }, {}).slice(0, -1)],
])('leaves an event with %s to the whole parse', (_title, text) => {
  expect(parseWithoutManagedFields(text)).toBeUndefined();
});
