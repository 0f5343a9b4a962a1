import { systemNamespace, type Injected, type Part } from '@keelson/injection';
import type { Frozen } from '@keelson/kube';
import { AdmissionRefusal, scopeCheck, webhooks, type AdmissionRequest, type WebhookScope } from '@keelson/webhook';
import type { BindingKind } from '../definition/binding-kind.js';
import type { BindingObject } from '../definition/types.js';
import { policy } from '../policy/policy.js';
import { proofOn } from '../policy/review-proof.js';
import { switchOf } from '../policy/tokens.js';
import { builtInWorkloads, intercepted, isImmutable } from '../subject/workloads.js';
import { apiCallWaits } from './admission-waits.js';
import { canIntercept, WORKLOAD_WEBHOOK } from './workload-webhook.js';

/*
 * A Job or Pod can only be bound as it is created, and it may follow its binding at once. So such a binding is
 * stored only when the API servers already send its subjects to the workload webhook.
 */

const needs = { webhooks, systemNamespace, policy, apiCallWaits };
type Given = Injected<typeof needs>;
type Request = AdmissionRequest<BindingObject>;

/** Nothing, unless this write has passed its review and its subjects are Jobs or Pods. */
function scopeFor(
  bindingKind: BindingKind,
  binding: Frozen<BindingObject>,
  given: Given,
  { old, dryRun }: Request,
): Pick<WebhookScope, 'kinds' | 'namespaces'> | undefined {
  if (dryRun || (old && proofOn(old) === proofOn(binding)) || !given.policy.signer?.hasValidProof(binding))
    return undefined;
  const { subject, namespace } = bindingKind.entryOf(binding);
  if (!subject || !isImmutable(subject) || !canIntercept(given.webhooks, namespace, given.systemNamespace)) {
    return undefined;
  }
  const kinds = builtInWorkloads.filter(({ kind }) => kind === subject.kind);
  return { namespaces: [namespace], kinds: kinds.map(intercepted) };
}

/** Goes before the webhook that adds the proof of review, so that the API server calls it again once that has run. */
export function laggingServerCheck(bindingKind: BindingKind): Part {
  return scopeCheck(bindingKind.kind, {
    webhook: WORKLOAD_WEBHOOK,
    enabled: switchOf(bindingKind),
    inject: needs,
    needs: (binding, given, request) => scopeFor(bindingKind, binding, given, request),
    wait: (work, given, request) => given.apiCallWaits.run(work, request.signal),
    refusal:
      "An API server does not yet send the binding's Jobs or Pods to the webhook, so they would start without it. " +
      'Retry in a few seconds, and create them only after the binding.',
  });
}

/** Gives an API server that keeps up the time that it needs to pass the check. */
export async function widenBeforeCheck(
  bindingKind: BindingKind,
  binding: Frozen<BindingObject>,
  given: Given,
  request: Request,
): Promise<void> {
  const scope = scopeFor(bindingKind, binding, given, request);
  if (!scope) return;
  try {
    await given.apiCallWaits.run(() => given.webhooks.widen(WORKLOAD_WEBHOOK, scope), request.signal);
  } catch (error) {
    if (error instanceof AdmissionRefusal) throw error;
    // The check decides. It may pass, if only the API server that this replica talks to is behind.
    request.log.debug('The scope was not confirmed in time', { error });
  }
}
