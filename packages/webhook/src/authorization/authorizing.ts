import {
  clientsUnder,
  combineTokens,
  provide,
  token,
  type Dependencies,
  type Injected,
  type NoDependencies,
  type Part,
} from '@keelson/injection';
import { abortable } from '@keelson/kube';
import { BehaviorSubject, filter, firstValueFrom } from 'rxjs';
import { reviewAccess, type AccessReview, type AccessVerdict } from './access-review.js';
import { AuthorizationWebhook } from '../declarations.js';
import { webhookManager } from '../tokens.js';

/** The longest that an API server can be told to wait. */
const TIMEOUT_MS = 30_000;

const STARTING: AccessVerdict = { decision: 'no opinion', reason: 'The authorizer is still filling its caches.' };

export interface AuthorizingOptions<D extends Dependencies> {
  /** The path of the server's URL in the API server's webhook kubeconfig. */
  readonly path: string;
  readonly inject?: D;
  /**
   * What a request gets until all that is injected has started. Default: `wait`, because no opinion from an authorizer
   * that denies would let the next one allow.
   */
  readonly whileStarting?: 'wait' | 'no opinion';
  /** If it throws, the API server's `failurePolicy` decides. */
  authorize(this: void, review: AccessReview, dependencies: Injected<D>): AccessVerdict | Promise<AccessVerdict>;
}

interface RunningWebhook {
  start(): void;
  stop(): Promise<void>;
}

/**
 * Answers the API server's SubjectAccessReviews. The API server's own configuration points it here.
 *
 * @example
 * ```ts
 * const owners = authorizing({
 *   path: '/authorize',
 *   inject: { namespaces: informer(Namespace) },
 *   whileStarting: 'no opinion',
 *   authorize({ user, resourceAttributes: asked }, { namespaces }) {
 *     const owner = asked && namespaces.get({ name: asked.namespace })?.metadata.annotations?.['example.com/owner'];
 *     const reads = asked?.verb === 'get' && asked.group === '' && asked.resource === 'configmaps';
 *     return { decision: reads && owner === user ? 'allow' : 'no opinion' };
 *   },
 * });
 * ```
 */
export function authorizing<D extends Dependencies = NoDependencies>(options: AuthorizingOptions<D>): Part {
  const { inject, whileStarting = 'wait', authorize } = options;
  const webhook = new AuthorizationWebhook(options.path);
  const given = combineTokens(inject);
  return provide(token<RunningWebhook>(`webhook ${webhook.path}`), {
    declares: [webhook],
    inject: { manager: webhookManager, given },
    create({ manager, given: dependencies }) {
      // The server listens before what the webhook injects has started.
      const started = new BehaviorSubject(false);
      manager.authorizations.push(webhook);
      manager.server.route(webhook.path, {
        timeoutMs: TIMEOUT_MS,
        checksCaller: true,
        answer: (body, call) =>
          reviewAccess(body, call, async (review) => {
            if (!started.value && whileStarting === 'no opinion') return STARTING;
            if (!started.value) await abortable(firstValueFrom(started.pipe(filter(Boolean))), review.signal);
            return await authorize(review, call.span ? clientsUnder(call.span, dependencies) : dependencies);
          }),
      });
      return {
        start: () => started.next(true),
        // The server drains now, while the caches that its handlers read are still running.
        stop: () => manager.stop(),
      };
    },
    start: (running) => running.start(),
    stop: (running) => running.stop(),
  });
}
