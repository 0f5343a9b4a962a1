import { cluster, systemNamespace, type Part } from '@keelson/injection';
import { abortable, isRecord, jsonEqual, KindNotServedError, messageOf } from '@keelson/kube';
import { defaulting, validating, webhooks, type AdmissionRequest } from '@keelson/webhook';
import type { BindingKind } from '../binding-kind.js';
import type { BindingObject } from '../definition.js';
import { formatSubjectKinds, subjectKindsAnnotation, subjectKindsOf } from '../subject/memory.js';
import { canIntercept, intercept } from './workload-webhook.js';

/** Defaulting runs before the schema is checked, so any field can be missing. */
function setDefaults(of: BindingKind, binding: BindingObject, { old, namespace }: AdmissionRequest<BindingObject>): void {
  const subject = of.subjectOf(binding);
  if (!isRecord(subject) || !namespace) return;
  of.setDefaults(binding, namespace);

  // Workloads can be bound at admission before the reconciler first runs, so the kind is noted here already.
  const { annotations } = binding.metadata;
  const source = annotations?.[subjectKindsAnnotation] === undefined && old ? old : binding;
  const kinds = subjectKindsOf({ ...source, status: undefined }, subject);
  binding.metadata.annotations = { ...annotations, [subjectKindsAnnotation]: formatSubjectKinds(kinds) };
}

/** The defaulting and the validation of one binding kind. */
export function bindingWebhooks(of: BindingKind): Part {
  const { kind, entryOf } = of;
  return [
    defaulting(kind, { default: (binding, _given, request) => setDefaults(of, binding, request) }),
    validating(kind, {
      inject: { cluster, webhooks, systemNamespace },
      sideEffects: 'NoneOnDryRun',
      async validate(binding, given, { old, dryRun, signal, warn }) {
        // A binding that was stored invalid must still take labels and annotations, and be deleted.
        if (old && jsonEqual(old.spec, binding.spec)) return [];
        const { subject, namespace, problems } = entryOf(binding);
        if (!subject || dryRun || !canIntercept(given.webhooks, namespace, given.systemNamespace)) return problems;

        // The next document of the same file may be a Job, which can only be bound as it is created.
        try {
          const found = await abortable(given.cluster.discovery.find(subject), signal);
          if (!found.namespaced) return [{ path: `spec.${of.subjectField}.kind`, message: 'must be a namespaced kind' }];
          await intercept(given.webhooks, namespace, [found]);
        } catch (error) {
          const advice = 'Workloads created before this binding is Ready may start without it.';
          warn(error instanceof KindNotServedError ? error.message : `${advice} ${messageOf(error)}`);
        }
        return [];
      },
    }),
  ];
}
