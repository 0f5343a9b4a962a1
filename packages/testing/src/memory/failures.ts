import { ApiError, KeelsonError, resourceName, type Kind } from '@keelson/kube';
import type { MemoryReply } from './types.js';

/** A request whose answer the in-memory server does not know. */
export class NotModelledError extends KeelsonError {
  override readonly name = 'NotModelledError';

  constructor(what: string, fix = 'Test this on a real one, with startControlPlane.') {
    super(`The in-memory API server does not model ${what}. ${fix}`);
  }
}

export interface Cause {
  readonly reason: string;
  readonly field: string;
  readonly message: string;
}

export const failure = (code: number, reason: string, message: string, causes: readonly Cause[] = []): ApiError =>
  new ApiError(message, { code, reason, causes });

export const badRequest = (message: string): ApiError => failure(400, 'BadRequest', message);
export const noRoute = (): ApiError => failure(404, 'NotFound', 'the server could not find the requested resource');
export const notAllowed = (): ApiError =>
  failure(405, 'MethodNotAllowed', 'the server does not allow this method on the requested resource');
export const expired = (message: string): ApiError => failure(410, 'Expired', message);

export const notFound = (kind: Kind, name: string): ApiError =>
  failure(404, 'NotFound', `${resourceName(kind)} "${name}" not found`);

export const forbidden = (kind: Kind, name: string, why: string, causes?: Cause[]): ApiError =>
  failure(403, 'Forbidden', `${resourceName(kind)} "${name}" is forbidden: ${why}`, causes);

export const conflict = (kind: Kind, name: string, why: string): ApiError =>
  failure(409, 'Conflict', `Operation cannot be fulfilled on ${resourceName(kind)} "${name}": ${why}`);

export function invalid({ kind, group }: Pick<Kind, 'kind' | 'group'>, name: string, causes: Cause[]): ApiError {
  const all = causes.map(({ field, message }) => `${field}: ${message}`).join(', ');
  const subject = `${kind}${group && `.${group}`} "${name}"`;
  return failure(422, 'Invalid', `${subject} is invalid: ${causes.length > 1 ? `[${all}]` : all}`, causes);
}

const PREFIXES = {
  Invalid: 'Invalid value',
  TypeInvalid: 'Invalid value',
  Required: 'Required value',
  Forbidden: 'Forbidden',
  NotSupported: 'Unsupported value',
  Duplicate: 'Duplicate value',
  TooLong: 'Too long',
};

export function cause(type: keyof typeof PREFIXES, field: string, detail?: string): Cause {
  return { reason: `FieldValue${type}`, field, message: PREFIXES[type] + (detail ? `: ${detail}` : '') };
}

export function replyOf({ code, reason, message, causes, retryAfterMs }: ApiError): MemoryReply {
  const details = {
    ...(causes.length > 0 && { causes }),
    ...(retryAfterMs && { retryAfterSeconds: retryAfterMs / 1000 }),
  };
  const body = { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, details, code };
  return { status: code, body };
}

export function parseBody(body: string | undefined): unknown {
  try {
    return JSON.parse(body ?? '');
  } catch {
    // The parser's own message quotes the text, which may hold a Secret.
    throw badRequest('the body of the request is not JSON');
  }
}
