import {
  clock,
  cluster,
  informer,
  provide,
  token,
  type Dependencies,
  type NoDependencies,
  type Part,
  type Token,
} from '@keelson/injection';
import { KeelsonError, type Kind, type KubeObject } from '@keelson/kube';
import { AggregatedRole, UserAccess } from '@keelson/runtime';
import { AdmissionCall } from '@keelson/webhook';
import { bindingWebhooks } from '../admission/binding-webhooks.js';
import { listLive } from '../admission/live-reads.js';
import { workloadWebhook } from '../admission/workload-webhook.js';
import { BindingKind } from './binding-kind.js';
import { catalog } from '../catalog/catalog.js';
import type { ShapeSource } from '../catalog/shapes.js';
import type { AnyDefinition, BindingDefinition, BindingObject } from './types.js';
import { explainsWorkloads } from '../subject/explain.js';
import { policy } from '../policy/policy.js';
import { leftoversController } from '../leftovers/controller.js';
import { controllerOf } from '../controller/controller.js';

const noShapes: Token<ShapeSource | undefined> = token('no workload shapes', { create: () => undefined });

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
 *
 * @example
 * ```ts
 * const greetings = defineBinding(GreetingBinding, {
 *   project: ({ spec }) => ({ env: [{ name: 'GREETING', value: spec.greeting }] }),
 * });
 * ```
 */
export function defineBinding<
  T extends BindingObject,
  D extends Dependencies = NoDependencies,
  const Type extends string = never,
>(kind: Kind<T>, definition: BindingDefinition<T, D, Type>): Part {
  if (!kind.namespaced) {
    throw new KeelsonError(`${kind.kind} cannot be a binding kind. Give its CRD "scope: Namespaced".`);
  }
  if (kind.status && !kind.status.subresource) {
    throw new KeelsonError(
      `${kind.kind} cannot be a binding kind, since whoever writes one could write its status. Give its CRD "subresources: { status: {} }".`,
    );
  }
  const bindingKind = new BindingKind(kind, definition as unknown as AnyDefinition);
  const { name = kind.kind.toLowerCase(), shapes } = definition;

  const feed = provide(token<void>(`catalog of ${kind.plural}`), {
    inject: { catalog, policy, cluster, clock, informer: informer<KubeObject>(kind), shapes: shapes ?? noShapes },
    declares: [
      bindingKind,
      new AdmissionCall({ group: kind.group, resource: kind.plural, verbs: ['list'] }, true),
      // Admission checks that the author of a binding may do all that the binding does.
      new UserAccess(kind, 'edit'),
    ],
    create(given) {
      if (given.shapes) given.catalog.shapes.add(given.shapes);
      given.catalog.follow({
        informer: given.informer,
        isOn: () => given.policy.isOn(bindingKind),
        entryOf: (binding) => given.policy.entryOf(bindingKind, binding),
        list: (namespace) => listLive(given.cluster, given.clock, kind, namespace),
      });
    },
  });

  // Manifests register the webhooks, which fail closed, so they answer even when the controller is disabled.
  return [
    { ...feed, controller: name },
    controllerOf(bindingKind, name),
    bindingWebhooks(bindingKind),
    workloadWebhook,
    leftoversController,
    extensibleRole,
    explainsWorkloads,
  ];
}
