import { permissionsFor } from '@keelson/injection';
import { ApiError, findCause, isVersionConflict, publicMessage } from '@keelson/kube';
import { createHash } from 'node:crypto';
import { ServiceAccount } from '@keelson/kube/kinds';
import type { Children, Reconciled } from '@keelson/reconciler';
import { OptionalGrant } from '@keelson/runtime';
import type { Trigger } from '../kinds/index.js';
import type { TriggerContext } from './status.js';

const SUFFIX = '-oidc-eventing.knative.dev-Trigger';

export const oidcGrant = new OptionalGrant(
  'oidc',
  'Lets Triggers have OIDC identities, as authentication-oidc needs. RBAC cannot limit it: the controller could then write any ServiceAccount.',
  permissionsFor(ServiceAccount, ['get', 'create', 'patch', 'delete'], {}),
);

/** Knative's name for it, so that the accounts which Knative made stay in use. */
export function accountNameOf(trigger: string): string {
  const whole = trigger + SUFFIX;
  if (whole.length <= 63) return whole.toLowerCase();
  return trigger.slice(0, 31) + createHash('md5').update(whole).digest('hex');
}

/** Keeps the ServiceAccount as which the dispatcher calls the subscriber, or removes it. */
export async function keepIdentity(
  { metadata, status }: Reconciled<Trigger>,
  enabled: boolean,
  accounts: Children<ServiceAccount>,
  { conditions }: TriggerContext,
): Promise<void> {
  const name = accountNameOf(metadata.name);
  const labels = { oidc: 'enabled', 'eventing.knative.dev/oidc': 'enabled' };
  const annotations = { description: `The OIDC identity of the Trigger ${metadata.name}` };
  try {
    await accounts.set(enabled ? [{ metadata: { name, labels, annotations } }] : []);
  } catch (error) {
    // The run is repeated, as when the account had lost its label.
    if (isVersionConflict(error)) throw error;
    const advice =
      findCause(error, ApiError)?.code === 403
        ? ' Apply optional-oidc.yaml, which is beside the manifests of keelson-kafka.'
        : '';
    conditions.markFalse('OIDCIdentityCreated', 'ServiceAccountFailed', publicMessage(error) + advice);
    // An account that is not ours is not watched, so only a retry can find it gone.
    throw error;
  }
  status.auth = enabled ? { serviceAccountName: name } : undefined;
  conditions.markTrue('OIDCIdentityCreated', enabled ? undefined : 'OIDCDisabled');
}
