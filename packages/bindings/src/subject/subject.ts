import {
  isDnsSubdomain,
  isRecord,
  matchesSelector,
  parseApiVersion,
  selectorProblems,
  type Frozen,
  type KindName,
  type KubeObject,
  type LabelSelector,
} from '@keelson/kube';
import type { Reference } from '@keelson/tracker';
import type { Problem } from '@keelson/webhook';
import { groupKind } from '../bind/shape.js';
import { builtInWorkloads } from './workloads.js';

/** `spec.subject`, as users write it. */
export interface SubjectSpec {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
  selector?: LabelSelector;
}

/** A subject that has been checked. */
export type Subject = Reference & { readonly namespace: string };

const API_VERSION = /^([a-z\d][a-z\d.-]*\/)?[a-z][a-z\d-]*$/;
const KIND = /^[A-Za-z][A-Za-z\d-]*$/;

export function selects(subject: Subject, workload: Frozen<KubeObject>): boolean {
  if (groupKind(subject) !== groupKind(workload)) return false;
  const { name, labels } = workload.metadata;
  // In a manifest that is rendered, `labels:` can be left empty.
  return subject.name === undefined ? matchesSelector(subject.selector, labels ?? undefined) : subject.name === name;
}

type WrittenKind = Partial<Record<keyof KindName, unknown>>;

/** Why no kind can have this name, by field. */
export function kindNameProblems({ apiVersion, kind }: WrittenKind): Problem[] {
  const problems: Problem[] = [];
  if (typeof apiVersion !== 'string' || !API_VERSION.test(apiVersion)) {
    problems.push({ path: 'apiVersion', message: 'must be an API version, such as apps/v1' });
  }
  if (typeof kind !== 'string' || !KIND.test(kind)) {
    problems.push({ path: 'kind', message: 'must be a kind, such as Deployment' });
  }
  return problems;
}

/** Why bindings cannot have a kind as their subject, by field. */
export function kindProblems({ apiVersion, kind }: WrittenKind): Problem[] {
  const problems = kindNameProblems({ apiVersion, kind });
  if (problems.length > 0) return problems;

  // Only Kubernetes has groups without a dot. Their other kinds, Secrets among them, must never reach the webhook.
  const name = { apiVersion, kind } as KindName;
  const custom = parseApiVersion(name.apiVersion).group.includes('.');
  if (custom || builtInWorkloads.some((workload) => groupKind(workload) === groupKind(name))) return [];
  const known = builtInWorkloads.map((workload) => `${workload.apiVersion} ${workload.kind}`).join(', ');
  return [{ path: 'kind', message: `must be a custom resource or a built-in workload: ${known}` }];
}

/** What is wrong with the subject of a binding in `namespace`. A CRD without a schema lets anything through. */
export function subjectProblems(subject: unknown, namespace: string | undefined, field = 'subject'): Problem[] {
  if (!isRecord(subject)) return [{ path: `spec.${field}`, message: 'is required' }];
  const { name, selector } = subject;
  const problems = kindProblems(subject);
  const refuse = (path: string, message: string): void => void problems.push({ path, message });

  if (subject['namespace'] && subject['namespace'] !== namespace) {
    refuse('namespace', `must be the binding's own namespace, ${namespace}; create the binding beside its subject`);
  }
  if (name && selector) for (const path of ['name', 'selector']) refuse(path, 'give a name or a selector, not both');
  else if (name) {
    if (typeof name !== 'string' || !isDnsSubdomain(name)) refuse('name', 'must be the name of a workload');
  } else if (!selector) refuse('name', 'give a name or a selector');
  else if (!isRecord(selector)) refuse('selector', 'must have matchLabels or matchExpressions');
  else for (const { path, message } of selectorProblems(selector)) refuse(`selector.${path}`, message);

  return problems.map(({ path, message }) => ({ path: `spec.${field}.${path}`, message }));
}

/** Takes a subject without problems. */
export function toSubject({ apiVersion, kind, name, selector = {} }: Frozen<SubjectSpec>, namespace: string): Subject {
  return name ? { apiVersion, kind, namespace, name } : { apiVersion, kind, namespace, selector };
}
