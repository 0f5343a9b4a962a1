import { describe, expect, it } from 'vitest';
import { filtersOf } from './filters.js';

const attributes = { type: 'order' };
const nested = (depth) => (depth > 1 ? { not: nested(depth - 1) } : { cesql: 'TRUE' });

describe('filtersOf', () => {
  it.each([
    [{}, {}],
    [{ exact: attributes }, { exact: { attributes } }],
    [{ prefix: attributes }, { prefix: { attributes } }],
    [{ suffix: attributes }, { suffix: { attributes } }],
    [{ cesql: 'a = 1' }, { cesql: { expression: 'a = 1' } }],
    [{ not: { exact: attributes } }, { not: { filter: { exact: { attributes } } } }],
    [
      { all: [{ any: [{ exact: attributes }] }] },
      { all: { filters: [{ any: { filters: [{ exact: { attributes } }] } }] } },
    ],
    [{ any: [], all: [], cesql: '' }, {}],
    [
      { cesql: 'TRUE', suffix: attributes, not: {} },
      { all: { filters: [{ not: { filter: {} } }, { suffix: { attributes } }, { cesql: { expression: 'TRUE' } }] } },
    ],
  ])('maps %j', (filter, wanted) => {
    expect(filtersOf({ filter: { attributes }, filters: [filter] }, true)).toEqual({ dialectedFilter: [wanted] });
  });

  it('uses attributes when there are no dialects, or the flag is off', () => {
    expect(filtersOf({ filter: { attributes }, filters: [] }, true)).toEqual({ filter: { attributes } });
    expect(filtersOf({ filter: { attributes }, filters: [{}] }, false)).toEqual({ filter: { attributes } });
    expect(filtersOf({ filter: {} }, true)).toEqual({});
  });

  it.each([
    [[{ exakt: attributes }], 'spec.filters[0].exakt is not a dialect'],
    [[{}, { any: [{ exact: { size: 1 } }] }], 'spec.filters[1].any[0].exact.size must be text'],
    [[{ all: { exact: attributes } }], 'spec.filters[0].all must be a list'],
    [[{ prefix: 'order' }], 'spec.filters[0].prefix must map'],
    [[{ cesql: true }], 'spec.filters[0].cesql must be text'],
    [[{ cesql: false }], 'spec.filters[0].cesql has a value of the wrong type'],
    [['exact'], 'spec.filters[0] must be a filter'],
    [{ exact: attributes }, 'spec.filters must be a list'],
    [[nested(21)], 'nested more than 20 deep'],
  ])('refuses %j', (filters, message) => expect(() => filtersOf({ filters }, true)).toThrow(message));
});
