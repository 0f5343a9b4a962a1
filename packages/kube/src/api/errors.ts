import { isRecord } from '../json/values.js';
import { isSecretKind, resourceName, type Kind } from './kind.js';

/** A failure whose message gives its cause and its fix. Command lines print it without a stack trace. */
export class KeelsonError extends Error {
  override readonly name: string = 'KeelsonError';
}

/** The API server gave no answer. */
export class ConnectionError extends KeelsonError {
  override readonly name = 'ConnectionError';
  /** False only when the request certainly never left this process. */
  readonly maybeSent: boolean;

  constructor(message: string, options: ErrorOptions & { maybeSent: boolean }) {
    super(message, options);
    this.maybeSent = options.maybeSent;
  }
}

/** The API server does not serve a kind. */
export class KindNotServedError extends KeelsonError {
  override readonly name = 'KindNotServedError';

  constructor({ apiVersion, kind }: { apiVersion: string; kind: string }, options?: ErrorOptions) {
    super(
      `The API server does not serve ${kind} in ${apiVersion}. ` +
        `Install its CustomResourceDefinition, or correct the kind and version.`,
      options,
    );
  }
}

export interface StatusCause {
  readonly reason?: string;
  readonly field?: string;
  readonly message?: string;
}

export interface ApiFailure {
  readonly code: number;
  /** The Status reason, such as `NotFound`, `AlreadyExists`, `Conflict` or `Invalid`. It can be empty. */
  readonly reason: string;
  readonly causes?: readonly StatusCause[];
  readonly retryAfterMs?: number | undefined;
  /** @internal */
  readonly operation?: ApiOperation | undefined;
  /** @internal The part of the message that the server wrote. */
  readonly serverMessage?: string | undefined;
}

/** The API server answered with a failure. */
export class ApiError extends KeelsonError implements ApiFailure {
  override readonly name = 'ApiError';
  readonly code: number;
  readonly reason: string;
  readonly causes: readonly StatusCause[];
  readonly retryAfterMs: number | undefined;
  /** @internal */
  readonly operation: ApiOperation | undefined;
  /** @internal */
  readonly serverMessage: string | undefined;

  constructor(message: string, { code, reason, causes = [], retryAfterMs, operation, serverMessage }: ApiFailure) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.causes = causes;
    this.retryAfterMs = retryAfterMs;
    this.operation = operation;
    this.serverMessage = serverMessage;
  }
}

/** Finds an error of a class, looking through `cause` as well. */
export function findCause<E>(error: unknown, type: abstract new (...args: never[]) => E): E | undefined {
  for (let depth = 0; error instanceof Error && depth < 16; depth++, error = error.cause) {
    if (error instanceof type) return error;
  }
  return undefined;
}

/** The message of whatever was thrown. It may quote a Secret: use `publicMessage` for a condition or an Event. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether the API server answered 403, as RBAC, a quota or admission can make it. */
export const isForbidden = (error: unknown): boolean => findCause(error, ApiError)?.code === 403;
/** Whether the API server answered 404. */
export const isNotFound = (error: unknown): boolean => findCause(error, ApiError)?.code === 404;
/** Whether the API server refused a field's value with 422. */
export const isInvalid = (error: unknown): boolean => findCause(error, ApiError)?.code === 422;
export const isGone = (error: unknown): boolean => findCause(error, ApiError)?.code === 410;
/** Any 409 Conflict. To decide whether reading again and retrying can help, use `isVersionConflict`. */
export const isConflict = (error: unknown): boolean => findCause(error, ApiError)?.reason === 'Conflict';
/** Whether a create failed because the name is taken. */
export const isAlreadyExists = (error: unknown): boolean => findCause(error, ApiError)?.reason === 'AlreadyExists';

/** Whether an eviction was refused because of a PodDisruptionBudget. */
export function isBlockedByBudget(error: unknown): boolean {
  const refusal = findCause(error, ApiError);
  return refusal?.code === 429 && refusal.causes.some(({ reason }) => reason === 'DisruptionBudget');
}

/** Whether server-side apply was refused because another field manager owns a field. */
export function isFieldManagerConflict(error: unknown): boolean {
  return !!findCause(error, ApiError)?.causes.some(({ reason }) => reason === 'FieldManagerConflict');
}

/**
 * Whether the object changed after it was read, so that the write may succeed on a newer copy. A field-manager conflict
 * is a 409 Conflict too, and so is a denial for which a webhook chose that code, but those come again on every try.
 */
export function isVersionConflict(error: unknown): boolean {
  const denied = /admission webhook ".*" denied the request/.test(findCause(error, ApiError)?.message ?? '');
  return isConflict(error) && !isFieldManagerConflict(error) && !denied;
}

/** The verb and the resource of a request, as RBAC names them. */
export interface ApiOperation {
  readonly verb: string;
  readonly kind?: Kind | undefined;
  readonly subresource?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

export function describeOperation({ verb, kind, subresource, namespace, name }: ApiOperation): string {
  if (!kind) return verb;
  const resource = resourceName(kind) + (subresource ? `/${subresource}` : '');
  return `${verb} ${resource}${name ? ` "${name}"` : ''}${namespace ? ` in namespace "${namespace}"` : ''}`;
}

/** A sentence that says how to fix a refusal, with a leading space, or else nothing. */
export function advice(code: number, message: string, { verb, kind, subresource }: ApiOperation): string {
  if (code === 401) return ' Renew the credentials in the kubeconfig, or check the service account token.';
  if (code === 404 && kind && /^404 page not found|could not find the requested resource/.test(message)) {
    const what = subresource ? `the ${subresource} of ${kind.kind}` : kind.kind;
    return ` Check that a CustomResourceDefinition serves ${what} in ${kind.apiVersion}.`;
  }
  // Admission, quota and terminating namespaces answer 403 too, and no role helps there.
  if (code !== 403 || !/ cannot \w+ (resource|path)/.test(message)) return '';
  if (!kind) return ' Use credentials that the cluster knows.';
  const resource = kind.plural + (subresource ? `/${subresource}` : '');
  const verbs = verb === 'list' || verb === 'watch' ? '"list" and "watch"' : `"${verb}"`;
  return ` Grant that user ${verbs} on "${resource}" in API group "${kind.group}".`;
}

/** Removes the refused values from a message. The API server quotes them, sometimes as the whole object. */
function withoutValues(message: string): string {
  const quoting = /(Invalid value|Unsupported value|failed to create typed \w+ object)\b.*?(: field is immutable)?$/s;
  return message.replace(quoting, '$1 (not shown)$2');
}

/** The API server quotes the URL of a webhook that it could not call, and whoever has the key in that can call it too. */
const withoutPathKeys = (message: string): string =>
  message.replace(/keelson-key-[\da-f]+/g, 'keelson-key-(not shown)');

/** Makes the error for a `Status` object, whether it came as a response or inside a watch. */
export function statusError(status: unknown, operation: ApiOperation, fallback: Omit<ApiFailure, 'reason'>): ApiError {
  const { code, reason, message, details } = isRecord(status) ? status : {};
  const isSecret = operation.kind && isSecretKind(operation.kind);
  const clean = (text: string): string => withoutPathKeys(isSecret ? withoutValues(text) : text);
  const { causes, retryAfterSeconds } = isRecord(details) ? details : {};
  const failure: ApiFailure = {
    code: typeof code === 'number' ? code : fallback.code,
    reason: typeof reason === 'string' ? reason : '',
    causes: (Array.isArray(causes) ? (causes as StatusCause[]) : []).map((cause) => ({
      ...cause,
      message: clean(cause.message ?? ''),
    })),
    retryAfterMs:
      fallback.retryAfterMs ?? (typeof retryAfterSeconds === 'number' ? retryAfterSeconds * 1000 : undefined),
  };
  const text = clean(typeof message === 'string' && message ? message : 'no explanation').replace(/\.?\s*$/, '.');
  const answer = `${failure.code} ${failure.reason}`.trim();
  return new ApiError(
    `Cannot ${describeOperation(operation)} (${answer}): ${text}${advice(failure.code, text, operation)}`,
    {
      ...failure,
      operation,
      serverMessage: text,
    },
  );
}

export function responseError(
  { status, headers, body }: { status: number; headers: Readonly<Record<string, unknown>>; body: Buffer },
  operation: ApiOperation,
  now: number,
): ApiError {
  let parsed: unknown;
  try {
    parsed = JSON.parse(body.toString());
  } catch {
    // Proxies, and the API server for a path that it does not know, answer in plain text.
    parsed = { message: body.toString('utf8', 0, 200).trim() };
  }
  return statusError(parsed, operation, { code: status, retryAfterMs: retryAfter(headers['retry-after'], now) });
}

function retryAfter(header: unknown, now: number): number | undefined {
  if (typeof header !== 'string') return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
