import { clock, combineTokens, type Dependencies, type Injected, type Part } from '@keelson/injection';
import { resourceName, type Frozen, type Kind, type KubeObject } from '@keelson/kube';
import { EndpointSlice } from '@keelson/kube/kinds';
import { API_SERVER_ENDPOINTS } from '../registration/api-servers.js';
import { AdmissionCall } from './calls.js';
import { admissionPart } from './part.js';
import { AdmissionWebhook } from '../declarations.js';
import { AdmissionRefusal } from './refusal.js';
import { webhookManager } from '../tokens.js';
import type { AdmissionRequest, KindAdmissionOptions, WebhookScope } from './types.js';

/** client-go sends a request again ten times. With waits that grow to this, those tries cover two minutes. */
const MAX_RETRY_SECONDS = 30;

const readEndpoints = new AdmissionCall({
  group: EndpointSlice.group,
  resource: EndpointSlice.plural,
  verbs: ['get'],
  names: [API_SERVER_ENDPOINTS.name],
});

export interface ScopeCheckOptions<T extends KubeObject, D extends Dependencies> extends Pick<
  KindAdmissionOptions<D>,
  'enabled'
> {
  readonly inject: D;
  /** The name of the `mutating` webhook. */
  readonly webhook: string;
  /** What that webhook must intercept before the object is stored, or nothing if the object may pass. */
  needs(
    this: void,
    object: Frozen<T>,
    dependencies: Injected<D>,
    request: AdmissionRequest<T>,
  ): Pick<WebhookScope, 'kinds' | 'namespaces'> | undefined;
  /** Stands around each wait for an API server, during which the request holds a seat in the API server. */
  wait<R>(this: void, work: () => Promise<R>, dependencies: Injected<D>, request: AdmissionRequest): Promise<R>;
  /** What the user is told while an API server is behind. */
  readonly refusal: string;
}

/**
 * Admits an object only once a wider scope is in use by the API server that is storing it, and by all others that the
 * cluster lists. `widen` checks only the one that the replica talks to. The refusal is a 429, which clients send again.
 *
 * A request begins with the configuration that the API server has then. But if a webhook changes the object, the API
 * server calls the earlier ones again, by the configuration that it has now. So list this before a `defaulting` webhook
 * that widens the scope and marks the object, and let `needs` pass objects without the mark. An API server that keeps up
 * then refuses nothing.
 */
export function scopeCheck<T extends KubeObject, D extends Dependencies>(
  kind: Kind<T>,
  { inject, enabled, webhook, needs, wait, refusal }: ScopeCheckOptions<T, D>,
): Part {
  const target = { kind, enabled, operations: ['CREATE', 'UPDATE'] as const };
  return admissionPart(new AdmissionWebhook('check', resourceName(kind), { sideEffects: 'NoneOnDryRun' }, target), {
    declares: [readEndpoints],
    inject: { given: combineTokens(inject), manager: webhookManager, time: clock },
    handler:
      ({ given, manager, time }) =>
      async (object, request, revision = -1) => {
        const scope = request.dryRun ? undefined : needs(object as Frozen<T>, given, request as AdmissionRequest<T>);
        if (!scope) return { allowed: true };
        const widened = await wait(() => manager.register(webhook, scope), given, request);
        if (!widened) return { allowed: true };
        const allUseIt = (): Promise<boolean> => manager.apiServers.allUse(widened, request.signal);
        if (revision >= widened.revision && (await wait(allUseIt, given, request))) return { allowed: true };
        const waitedSeconds = (time.monotonic() - widened.since) / 1000;
        const retryAfterSeconds = Math.min(MAX_RETRY_SECONDS, Math.max(1, waitedSeconds * 0.75));
        throw new AdmissionRefusal(refusal, { reason: 'TooManyRequests', retryAfterSeconds });
      },
  });
}
