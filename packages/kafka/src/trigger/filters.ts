import type { DialectedFilter, Egress } from '../contract/index.js';
import type { SubscriptionFilter, Trigger } from '../kinds/index.js';
import { SpecError } from '../problem.js';

const DIALECTS = ['all', 'any', 'not', 'exact', 'prefix', 'suffix', 'cesql'];
/** Protobuf's JSON parser stops at 100 nested messages, and then the data plane loses the whole contract. */
const DEEPEST = 20;

function refuse(path: string, problem: string): never {
  throw new SpecError('InvalidFilter', `${path} ${problem}.`);
}

// Knative's CRD gives `spec.filters` no schema, so nothing has checked it yet.
const isMap = (value: unknown): boolean => typeof value === 'object' && value !== null && !Array.isArray(value);

function attributesOf(attributes: Record<string, string>, path: string): { attributes: Record<string, string> } {
  if (!isMap(attributes)) refuse(path, 'must map attribute names to text');
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value !== 'string') refuse(`${path}.${name}`, 'must be text. Put it in quotes');
  }
  return { attributes };
}

function listOf(filters: SubscriptionFilter[], path: string, depth: number): DialectedFilter[] {
  if (!Array.isArray(filters)) refuse(path, 'must be a list of filters');
  return filters.map((filter, at) => dialectOf(filter, `${path}[${at}]`, depth));
}

function dialectOf(filter: SubscriptionFilter, path: string, depth: number): DialectedFilter {
  if (!isMap(filter)) refuse(path, 'must be a filter, such as { exact: { type: order } }');
  if (depth > DEEPEST) refuse(path, `is nested more than ${DEEPEST} deep. Flatten it`);
  // Leaving out a misspelt dialect would let every event through.
  const unknown = Object.keys(filter).find((key) => !DIALECTS.includes(key));
  if (unknown !== undefined) refuse(`${path}.${unknown}`, `is not a dialect. Use one of: ${DIALECTS.join(', ')}`);
  const blank = Object.entries(filter).find(([, value]: [string, unknown]) => value === false || value === 0);
  if (blank) refuse(`${path}.${blank[0]}`, 'has a value of the wrong type');

  const found: DialectedFilter[] = [];
  const { all, any, not, exact, prefix, suffix, cesql } = filter;
  const every = all ? listOf(all, `${path}.all`, depth + 1) : [];
  const some = any ? listOf(any, `${path}.any`, depth + 1) : [];
  if (every.length > 0) found.push({ all: { filters: every } });
  if (some.length > 0) found.push({ any: { filters: some } });
  if (not) found.push({ not: { filter: dialectOf(not, `${path}.not`, depth + 1) } });
  if (exact) found.push({ exact: attributesOf(exact, `${path}.exact`) });
  if (prefix) found.push({ prefix: attributesOf(prefix, `${path}.prefix`) });
  if (suffix) found.push({ suffix: attributesOf(suffix, `${path}.suffix`) });
  if (cesql && typeof cesql !== 'string') refuse(`${path}.cesql`, 'must be text. Put it in quotes');
  if (cesql) found.push({ cesql: { expression: cesql } });
  return found.length > 1 ? { all: { filters: found } } : (found[0] ?? {});
}

/** Translates `spec.filters`, of a Trigger or of an EventPolicy. Throws a `SpecError`. */
export const dialectsOf = (filters: SubscriptionFilter[]): DialectedFilter[] => listOf(filters, 'spec.filters', 1);

/** `spec.filters` takes the place of `spec.filter`, if there are any and `dialects` is on. */
export function filtersOf(
  { filter, filters }: NonNullable<Trigger['spec']>,
  dialects: boolean,
): Pick<Egress, 'filter' | 'dialectedFilter'> {
  const dialectedFilter = dialects && filters ? dialectsOf(filters) : [];
  if (dialectedFilter.length > 0) return { dialectedFilter };
  return filter?.attributes ? { filter: attributesOf(filter.attributes, 'spec.filter.attributes') } : {};
}
