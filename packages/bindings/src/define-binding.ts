import { client, cluster, informer, provide, token, type Part } from '@keelson/injection';
import { KeelsonError, type Frozen, type Kind, type KubeObject } from '@keelson/kube';
import { reconcilerFor, type ControllerFactory } from '@keelson/reconciler';
import { AggregatedRole } from '@keelson/runtime';
import { bindingWebhooks } from './admission/binding-webhooks.js';
import { workloadWebhook } from './admission/workload-webhook.js';
import { bindingId } from './bind/index.js';
import { catalog } from './catalog/catalog.js';
import { entryOf, type Entry } from './catalog/entry.js';
import type { BindingDefinition, BindingObject } from './definition.js';
import { finalize } from './reconcile/finalize.js';
import { needs, type Needs } from './reconcile/needs.js';
import { reconcile } from './reconcile/reconcile.js';
import { conditions, informational, type ReportingBinding } from './reconcile/report.js';

/** Whoever installs another kind of workload grants access to it with a ClusterRole that has one of these labels. */
const extensibleRole = provide(token<void>('aggregated role of bindings'), {
  value: undefined,
  declares: ['servicebinding.io/controller', 'bindings.mattmoor.dev/controller'].map(
    (label) => new AggregatedRole({ [label]: 'true' }),
  ),
});

/**
 * Makes a binding kind of a CRD that has `spec.subject`: its controller, its defaulting and validation, and its share
 * of the one webhook that binds workloads. Hand the result to `program`.
 */
export function defineBinding<T extends BindingObject>(kind: Kind<T>, definition: BindingDefinition<T>): Part {
  if (!kind.namespaced) {
    throw new KeelsonError(`${kind.kind} cannot be a binding kind. Give its CRD "scope: Namespaced".`);
  }
  const { name = kind.kind.toLowerCase(), controller = reconcilerFor(kind) } = definition;
  const toEntry = (binding: Frozen<KubeObject>): Entry => entryOf(kind, definition, binding as Frozen<T>);
  // The catalog follows the same cache as the shell, so it has this state of the binding or a later one.
  const latest = ({ metadata }: KubeObject, given: Needs): Entry | undefined =>
    given.catalog.get(metadata.namespace ?? '', bindingId(kind, metadata.name));

  const feed = provide(token<void>(`catalog of ${kind.plural}`), {
    inject: { catalog, cluster, informer: informer<KubeObject>(kind) },
    create: (given) =>
      given.catalog.follow({
        informer: given.informer,
        entryOf: toEntry,
        list: (namespace) => given.cluster.client(kind).list({ namespace }),
      }),
  });

  const shell = (controller as unknown as ControllerFactory<ReportingBinding>)({
    name,
    conditions,
    informational,
    inject: { ...needs, bindings: client<BindingObject, 'patch'>(kind, { verbs: ['patch'] }) },
    async reconcile(binding, given, context) {
      const entry = latest(binding, given);
      return entry && !entry.deleting ? await reconcile(binding, entry, given, context) : undefined;
    },
    async finalize(binding, given, context) {
      const entry = latest(binding, given);
      return entry?.deleting ? await finalize(binding, entry, given, context) : undefined;
    },
  });

  // Manifests register the webhooks, which fail closed, so they answer even when the controller is disabled.
  return [{ ...feed, controller: name }, shell, bindingWebhooks(kind, toEntry), workloadWebhook, extensibleRole];
}
