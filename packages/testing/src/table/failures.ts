import { KeelsonError, resourceName, type ApiRequest, type ApiResponse } from '@keelson/kube';
import { failure, replyOf } from '../memory/failures.js';
import { encodeReply, parseRequest, type Route } from '../memory/index.js';
import type { InjectedFailure } from './row.js';

const REASONS: Readonly<Record<number, string>> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  409: 'Conflict',
  410: 'Gone',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
  504: 'Timeout',
};

/** A request in the words of the client. */
export interface Call extends Omit<Route, 'verb'> {
  readonly verb: Route['verb'] | 'apply';
}

export function callOf(request: ApiRequest): Call | undefined {
  const route = parseRequest(request);
  if (!route) return undefined;
  const sent =
    route.verb === 'create' && !route.name
      ? (JSON.parse(request.body ?? '{}') as { metadata?: { name?: string } })
      : {};
  const verb = request.contentType?.startsWith('application/apply-patch') ? 'apply' : route.verb;
  return { ...route, verb, name: route.name ?? sent.metadata?.name };
}

export function describeCall(
  call: Pick<Call, 'verb' | 'group' | 'plural'> & Partial<Pick<Call, 'subresource' | 'namespace' | 'name'>>,
): string {
  const resource = [resourceName(call), call.subresource].filter(Boolean).join('/');
  return `${call.verb} ${resource} ${[call.namespace, call.name].filter(Boolean).join('/')}`.trim();
}

function matches({ verb, kind, subresource, namespace, name }: InjectedFailure, call: Call): boolean {
  return (
    verb === call.verb &&
    resourceName(kind) === resourceName(call) &&
    subresource === call.subresource &&
    (namespace ?? call.namespace) === call.namespace &&
    (name ?? call.name) === call.name
  );
}

/** The failures of one run, and how often each has fired. */
export class InjectedFailures {
  readonly #fired: Map<InjectedFailure, number>;
  readonly #seen = new Set<string>();

  constructor(failures: readonly InjectedFailure[] = []) {
    const odd = failures.find(({ status = 500 }) => !(Number.isInteger(status) && status >= 400 && status <= 599));
    if (odd) throw new KeelsonError(`A failure has the status ${odd.status}. Give one from 400 to 599.`);
    this.#fired = new Map(failures.map((one) => [one, 0]));
  }

  get anyFired(): boolean {
    return [...this.#fired.values()].some((count) => count > 0);
  }

  /** One problem for each failure that has not fired. */
  get unfired(): string[] {
    const sent = [...this.#seen].join('; ') || 'nothing';
    return [...this.#fired]
      .filter(([, count]) => count === 0)
      .map(([one]) => `The failure of "${describeCall({ ...one.kind, ...one })}" never fired. The run sent: ${sent}.`);
  }

  /** The answer to a call that is to fail. */
  replyTo(call: Call): ApiResponse<Buffer> | undefined {
    this.#seen.add(describeCall(call));
    for (const [one, count] of this.#fired) {
      if (count >= (one.times ?? Infinity) || !matches(one, call)) continue;
      this.#fired.set(one, count + 1);
      const { status = 500 } = one;
      const reason = status === 409 && call.verb === 'create' ? 'AlreadyExists' : (REASONS[status] ?? '');
      return encodeReply(replyOf(failure(status, reason, 'injected failure')));
    }
    return undefined;
  }
}
