import { X509Certificate } from 'node:crypto';
import { isDnsSubdomain } from '@keelson/kube';

/** Names the Service or Addressable that a destination leads to. */
export interface DestinationRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  /** By default, that of the object which holds the reference. */
  readonly namespace?: string | undefined;
  /** Picks one of the target's `status.addresses` by its name. */
  readonly address?: string | undefined;
}

/** Knative's way to name a receiver: an object, an absolute `uri`, or an object and a `uri` relative to its address. */
export interface Destination {
  /** Its fields are optional here, as they are in most CRDs. `destinationProblems` reports those that are missing. */
  readonly ref?: Partial<DestinationRef> | undefined;
  readonly uri?: string | undefined;
  /** In PEM. Takes the place of the target's. */
  readonly CACerts?: string | undefined;
  /** Takes the place of the target's. */
  readonly audience?: string | undefined;
}

export interface DestinationRules {
  /** Where the destination is in its object, such as `spec.sink`. */
  readonly path: string;
  /** The namespace of that object. Absent if it has none, and then a `ref` may name any. */
  readonly namespace: string | undefined;
  /** Lets a `ref` name another namespace. */
  readonly crossNamespace?: boolean | undefined;
}

type Problems = { path: string; message: string }[];

/** URL parsers drop whitespace and control characters, and read a backslash as a slash, so `/\host` would name a host. */
const AMBIGUOUS = /[\s\\\p{Cc}]/u;
const SCHEME = /^[a-z][a-z\d+.-]*:/i;

export function isAbsoluteUrl(text: unknown): text is string {
  if (typeof text !== 'string' || AMBIGUOUS.test(text) || !/^[^/]+:\/\/[^/?#]/.test(text)) return false;
  return URL.canParse(text) && new URL(text).hostname !== '';
}

/** A URI may hold a password or a token, so no message repeats it. */
function uriProblem(uri: string, relative: boolean): string | undefined {
  if (AMBIGUOUS.test(uri)) return 'must have no spaces, backslashes or control characters. Percent-encode them';
  if (!relative) return isAbsoluteUrl(uri) ? undefined : 'needs a scheme and a host, or a ref to be relative to';
  return SCHEME.test(uri) || uri.startsWith('//')
    ? 'must have no scheme or host when there is a ref. Give a path, or remove the ref'
    : undefined;
}

function holdsCertificates(pem: string): boolean {
  const blocks = pem.split(/(?=-----BEGIN )/).filter((block) => block.startsWith('-----BEGIN '));
  try {
    return blocks.map((block) => new X509Certificate(block)).length > 0;
  } catch {
    return false;
  }
}

function refProblems(ref: Partial<DestinationRef>, { path, namespace, crossNamespace }: DestinationRules): Problems {
  const problems: Problems = [];
  const add = (field: string, message: string): void => void problems.push({ path: `${path}.ref.${field}`, message });
  for (const field of ['apiVersion', 'kind', 'name'] as const) if (!ref[field]) add(field, 'is required');
  if (ref.apiVersion && !/^([a-z\d][a-z\d.-]*\/)?[a-z][a-z\d-]*$/.test(ref.apiVersion))
    add('apiVersion', 'must be a version, or a group and a version, such as serving.knative.dev/v1');
  if (ref.name && /[/%]|^\.\.?$/.test(ref.name)) add('name', 'must be the name of an object, without its namespace');
  if (ref.namespace && !isDnsSubdomain(ref.namespace)) add('namespace', 'must be the name of a namespace');
  else if (ref.namespace && namespace && ref.namespace !== namespace && !crossNamespace)
    add('namespace', `must be "${namespace}", the namespace of this object, or be left out`);
  return problems;
}

/** What is wrong with a destination, as a validating webhook returns it. It reads nothing from the cluster. */
export function destinationProblems(destination: Destination | undefined, rules: DestinationRules): Problems {
  const { ref, uri, CACerts } = destination ?? {};
  const { path } = rules;
  if (!ref && !uri) return [{ path, message: 'needs a ref, a uri, or both' }];
  const problems = ref ? refProblems(ref, rules) : [];
  const message = uri && uriProblem(uri, !!ref);
  if (message) problems.push({ path: `${path}.uri`, message });
  if (CACerts && !holdsCertificates(CACerts))
    problems.push({ path: `${path}.CACerts`, message: 'must be one or more certificates in PEM' });
  return problems;
}
