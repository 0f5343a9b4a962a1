import { KeelsonError } from './errors.js';
import { isLabelValue, isQualifiedName } from './names.js';
import { isRecord, ownValue } from '../json/values.js';

/** An object's `metadata.labels`. */
export type Labels = Readonly<Record<string, string>>;

export interface LabelRequirement {
  readonly key: string;
  /** `In`, `NotIn`, `Exists` or `DoesNotExist`. */
  readonly operator: string;
  readonly values?: readonly string[] | undefined;
}

/** A selector as manifests hold it. An empty one matches everything. */
export interface LabelSelector {
  readonly matchLabels?: Labels | undefined;
  readonly matchExpressions?: readonly LabelRequirement[] | undefined;
}

/** Field paths, such as `metadata.name`, and the value that each must have or must not have. */
export type FieldSelector = Readonly<Record<string, string | { readonly not: string }>>;

export function requirementsOf({ matchLabels, matchExpressions }: LabelSelector): LabelRequirement[] {
  // A key that YAML leaves empty is null.
  return [
    ...Object.entries(matchLabels ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...(matchExpressions ?? []).map(({ key, operator, values }) => ({ key, operator, values: values ?? [] })),
  ];
}

function requirementProblem({ key, operator, values = [] }: LabelRequirement): string | undefined {
  if (!Array.isArray(values)) return 'values must be a list';
  if (typeof key !== 'string' || !isQualifiedName(key)) return `${JSON.stringify(key)} is not a label key`;
  if (operator === 'Exists' || operator === 'DoesNotExist') {
    return values.length > 0 ? `${operator} takes no values` : undefined;
  }
  if (operator !== 'In' && operator !== 'NotIn') {
    return `the operator must be In, NotIn, Exists or DoesNotExist, not ${JSON.stringify(operator)}`;
  }
  if (values.length === 0) return `${operator} needs at least one value`;
  const bad = values.findIndex((value) => typeof value !== 'string' || !isLabelValue(value));
  return bad < 0 ? undefined : `${JSON.stringify(values[bad])} is not a label value`;
}

/** What is wrong with a selector, by path inside it. */
export function selectorProblems(selector: LabelSelector): { path: string; message: string }[] {
  // Labels passed where a selector belongs would otherwise select everything.
  const problems = Object.keys(selector)
    .filter((key) => key !== 'matchLabels' && key !== 'matchExpressions')
    .map((path) => ({ path, message: 'a selector has only matchLabels and matchExpressions' }));
  const labelCount = Object.keys(selector.matchLabels ?? {}).length;
  requirementsOf(selector).forEach((requirement, index) => {
    const message = requirementProblem(requirement);
    const path = index < labelCount ? `matchLabels[${requirement.key}]` : `matchExpressions[${index - labelCount}]`;
    if (message) problems.push({ path, message });
  });
  return problems;
}

function formatRequirement({ key, operator, values = [] }: LabelRequirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  const distinct = [...new Set(values)].toSorted();
  if (distinct.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${distinct[0]}`;
  return `${key} ${operator.toLowerCase()} (${distinct.join(',')})`;
}

export function assertSelector(selector: LabelSelector): void {
  const [problem] = selectorProblems(selector);
  if (problem) throw new KeelsonError(`Invalid label selector at ${problem.path}: ${problem.message}.`);
}

/** The text of a selector, the same for equal selectors. An invalid one throws, so no value can add a clause. */
export function formatSelector(selector: LabelSelector = {}): string {
  assertSelector(selector);
  return requirementsOf(selector).map(formatRequirement).toSorted().join(',');
}

/** Whether labels meet every requirement of a label selector. */
export function matchesSelector(selector: LabelSelector | undefined, labels: Labels | undefined): boolean {
  for (const key in selector?.matchLabels) if (ownValue(labels, key) !== selector.matchLabels[key]) return false;
  return (selector?.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
    const value = ownValue(labels, key);
    switch (operator) {
      case 'In':
        return value !== undefined && values.includes(value);
      case 'NotIn':
        return value === undefined || !values.includes(value);
      case 'Exists':
        return value !== undefined;
      default:
        return operator === 'DoesNotExist' && value === undefined;
    }
  });
}

const escapeField = (value: string): string => value.replace(/[\\,=]/g, '\\$&');

export function formatFields(fields: FieldSelector = {}): string {
  return Object.entries(fields)
    .map(([path, value]) => {
      if (!/^[\w.-]+$/.test(path)) throw new KeelsonError(`${JSON.stringify(path)} is not a field path.`);
      return typeof value === 'string' ? `${path}=${escapeField(value)}` : `${path}!=${escapeField(value.not)}`;
    })
    .toSorted()
    .join(',');
}

/** Fields that the server selects by a value which its JSON leaves out, or keeps elsewhere. */
const SPECIAL_FIELDS: Readonly<Record<string, { readonly at?: string; readonly absent?: string }>> = {
  'Node spec.unschedulable': { absent: 'false' },
  'Pod spec.hostNetwork': { absent: 'false' },
  'Job status.successful': { at: 'status.succeeded', absent: '0' },
  'Event source': { at: 'source.component' },
};

export function matchesFields(fields: FieldSelector | undefined, object: { readonly kind: string }): boolean {
  return Object.entries(fields ?? {}).every(([path, wanted]) => {
    const { at = path, absent = '' } = SPECIAL_FIELDS[`${object.kind} ${path}`] ?? {};
    const found = at
      .split('.')
      .reduce<unknown>((part, step) => (isRecord(part) ? ownValue(part, step) : undefined), object);
    const text = typeof found === 'string' ? found : (JSON.stringify(found) ?? absent);
    return typeof wanted === 'string' ? text === wanted : text !== wanted.not;
  });
}
