import type { Logger } from '@keelson/injection';
import { isRecord } from '@keelson/kube';
import { BadRequest } from '../server/http.js';
import type { WebhookCall } from '../server/router.js';

const V1 = 'authorization.k8s.io/v1';
const V1BETA1 = 'authorization.k8s.io/v1beta1';
const KIND = 'SubjectAccessReview';

/** What a request has none of is empty text. */
export interface ResourceAttributes {
  readonly verb: string;
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly name: string;
  /** What a list or watch is limited to. API servers send these from Kubernetes 1.32, and only if it has a selector. */
  readonly fieldSelector?: SelectorAttributes;
  readonly labelSelector?: SelectorAttributes;
}

/** A selector as the API server has parsed it. `a=b` has the operator `In`. All requirements must hold. */
export interface SelectorAttributes {
  readonly requirements: readonly {
    readonly key: string;
    readonly operator: string;
    readonly values: readonly string[];
  }[];
}

/** Who asks to do what. It has exactly one of the two kinds of attributes. */
export interface AccessReview {
  readonly user: string;
  readonly uid: string;
  readonly groups: readonly string[];
  readonly extra: Readonly<Record<string, readonly string[]>>;
  readonly resourceAttributes?: ResourceAttributes;
  readonly nonResourceAttributes?: { readonly verb: string; readonly path: string };
  /** Aborts when the API server stops waiting. */
  readonly signal: AbortSignal;
  readonly log: Logger;
}

/** An authorization webhook's answer. */
export interface AccessVerdict {
  /** With `no opinion` the API server asks its next authorizer. The other two are final. */
  readonly decision: 'allow' | 'deny' | 'no opinion';
  /** Shown to whoever is refused, and kept in the audit log. */
  readonly reason?: string | undefined;
}

const malformed = (field: string, wanted: string): BadRequest =>
  new BadRequest(400, `In a ${KIND}, ${field} must be ${wanted}.`);

function record(value: unknown, field: string): Record<string, unknown> {
  if (isRecord(value)) return value;
  throw malformed(field, 'an object');
}

function list(value: unknown, field: string): string[] {
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value;
  throw malformed(field, 'a list of strings');
}

function texts<K extends string>(value: unknown, field: string, keys: readonly K[]): Record<K, string> {
  const source = record(value, field);
  const found = {} as Record<K, string>;
  for (const key of keys) {
    const text = source[key] ?? '';
    if (typeof text !== 'string') throw malformed(`${field}.${key}`, 'a string');
    found[key] = text;
  }
  return found;
}

const RESOURCE_FIELDS = ['verb', 'group', 'version', 'resource', 'subresource', 'namespace', 'name'] as const;

/** `rawSelector` is not read, as Kubernetes advises. Without it a request can only look wider than it is. */
function selectorOf(value: unknown, field: string): SelectorAttributes {
  const requirements = record(value, field)['requirements'] ?? [];
  if (!Array.isArray(requirements)) throw malformed(`${field}.requirements`, 'a list');
  const at = `${field}.requirements[]`;
  return {
    requirements: requirements.map((one: unknown) => ({
      ...texts(one, at, ['key', 'operator']),
      values: list(record(one, at)['values'] ?? [], `${at}.values`),
    })),
  };
}

function resourceAttributesOf(value: unknown): ResourceAttributes {
  const field = 'spec.resourceAttributes';
  const { fieldSelector, labelSelector } = record(value, field);
  return {
    ...texts(value, field, RESOURCE_FIELDS),
    ...(!!fieldSelector && { fieldSelector: selectorOf(fieldSelector, `${field}.fieldSelector`) }),
    ...(!!labelSelector && { labelSelector: selectorOf(labelSelector, `${field}.labelSelector`) }),
  };
}

function reviewOf(spec: Record<string, unknown>, groups: string, { signal, log }: WebhookCall): AccessReview {
  const { resourceAttributes: resource, nonResourceAttributes: other } = spec;
  if (!resource === !other) throw malformed('spec', 'given either resourceAttributes or nonResourceAttributes');
  const extra = Object.entries(record(spec['extra'] ?? {}, 'spec.extra'));
  return {
    ...texts(spec, 'spec', ['user', 'uid']),
    groups: list(spec[groups] ?? [], `spec.${groups}`),
    extra: Object.fromEntries(extra.map(([key, values]) => [key, list(values ?? [], 'each value of spec.extra')])),
    ...(resource
      ? { resourceAttributes: resourceAttributesOf(resource) }
      : { nonResourceAttributes: texts(other, 'spec.nonResourceAttributes', ['verb', 'path']) }),
    signal,
    log,
  };
}

/** Answers in the version that it was asked in. */
export async function reviewAccess(
  body: unknown,
  call: WebhookCall,
  handler: (review: AccessReview) => Promise<AccessVerdict>,
): Promise<object> {
  const { apiVersion, kind, spec } = isRecord(body) ? body : {};
  if (kind !== KIND || (apiVersion !== V1 && apiVersion !== V1BETA1)) {
    throw new BadRequest(400, `The body is not a ${KIND} of ${V1} or ${V1BETA1}.`);
  }
  const { decision, reason } = await handler(
    reviewOf(record(spec, 'spec'), apiVersion === V1 ? 'groups' : 'group', call),
  );
  call.span?.describe({ 'keelson.authorization.decision': decision });
  return {
    apiVersion,
    kind,
    status: { allowed: decision === 'allow', ...(decision === 'deny' && { denied: true }), reason },
  };
}
