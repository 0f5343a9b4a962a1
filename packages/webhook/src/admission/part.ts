import {
  clientsUnder,
  clock,
  combineTokens,
  logger,
  provide,
  settings,
  token,
  type Dependencies,
  type Injected,
  type Part,
  type Permission,
  type Token,
} from '@keelson/injection';
import { abortable } from '@keelson/kube';
import { BehaviorSubject, filter, firstValueFrom, ReplaySubject, Subscription, tap, type Observable } from 'rxjs';
import { review, type AdmissionHandler } from './review.js';
import type { AdmissionWebhook } from '../declarations.js';
import { COMMON_PERMISSIONS } from '../installation.js';
import type { RegisteredAdmission } from '../registration/admission-registration.js';
import { interceptionOf } from '../registration/interception.js';
import { splitPath } from '../registration/path-keys.js';
import type { AnyScope } from '../registration/scope-items.js';
import { DynamicScope } from '../registration/scope.js';
import { webhookManager } from '../tokens.js';

/** Our answer about a handler that hangs says more than the API server's own timeout, so it comes first. */
const MARGIN_MS = 250;

/** `revision` is that of the configuration which the calling API server uses, if the path tells it. */
type RevisionHandler = (
  ...asked: [...Parameters<AdmissionHandler>, revision: number | undefined]
) => ReturnType<AdmissionHandler>;

interface AdmissionBehaviour<D extends Dependencies> {
  readonly inject: D | undefined;
  readonly declares?: readonly Permission[];
  handler(this: void, dependencies: Injected<D>): RevisionHandler;
  readonly scope?: (dependencies: Injected<D>) => Observable<AnyScope>;
}

interface RunningWebhook {
  start(signal: AbortSignal): Promise<void>;
  stop(): Promise<void>;
}

/** One admission webhook as a part of a program. Its requests wait until what it injects has started. */
export function admissionPart<D extends Dependencies>(
  webhook: AdmissionWebhook,
  behaviour: AdmissionBehaviour<D>,
): Part {
  const { target, path } = webhook;
  const given = combineTokens(behaviour.inject);
  const namespace: Token<string | undefined> =
    typeof target?.namespace === 'object' ? target.namespace : token('', { value: target?.namespace });
  const switched: Token<Observable<boolean> | undefined> = target?.enabled ?? token('', { value: undefined });
  return provide(token<RunningWebhook>(`webhook ${path}`), {
    declares: [webhook, ...COMMON_PERMISSIONS, ...(behaviour.declares ?? [])],
    inject: { manager: webhookManager, given, clock, settings, log: logger, namespace, enabled: switched },
    create({ manager, given: dependencies, log, enabled, ...environment }) {
      const handler = behaviour.handler(dependencies);
      const subscription = new Subscription();
      const started = new BehaviorSubject(false);
      const intercepts = target
        ? interceptionOf(target, environment.namespace, environment.settings)
        : new DynamicScope(environment.clock, environment.settings);
      const admission: RegisteredAdmission = { webhook, intercepts: enabled ? undefined : intercepts };
      manager.admissions.push(admission);
      manager.server.route(path, {
        timeoutMs: webhook.timeoutSeconds * 1000 - MARGIN_MS,
        admits: (called, signal) => manager.admits(webhook, called, signal),
        answer: (body, call) =>
          review(body, call, async (object, request) => {
            if (!started.value) await abortable(firstValueFrom(started.pipe(filter(Boolean))), request.signal);
            const current = call.span ? behaviour.handler(clientsUnder(call.span, dependencies)) : handler;
            return await current(object, request, splitPath(call.path).revision);
          }),
      });
      return {
        async start(signal) {
          started.next(true);
          manager.outageEnded();
          const changes =
            intercepts instanceof DynamicScope
              ? behaviour.scope?.(dependencies).pipe(filter((wanted) => intercepts.want(wanted)))
              : enabled?.pipe(
                  tap((on) => (admission.intercepts = on ? intercepts : { ...intercepts, rules: undefined })),
                );
          if (!changes) return;
          const scopes = new ReplaySubject<unknown>(1);
          scopes.subscribe({
            next: () => manager.revise(webhook.phase),
            error: (error: unknown) => log.error('The scope of a webhook failed, and stays as it is', { path, error }),
          });
          subscription.add((changes as Observable<unknown>).subscribe(scopes));
          await abortable(firstValueFrom(scopes), signal);
          await manager.confirm(webhook.phase, signal);
          manager.outageEnded();
        },
        // The server drains now, while the caches that its handlers read are still running.
        stop: () => manager.stop().finally(() => subscription.unsubscribe()),
      };
    },
    start: (running, signal) => running.start(signal),
    stop: (running) => running.stop(),
  });
}
