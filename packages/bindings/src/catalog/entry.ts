import { messageOf, type Frozen, type Kind, type KindName } from '@keelson/kube';
import type { Problem } from '@keelson/webhook';
import { bindingId, type Binding } from '../bind/index.js';
import type { BindingDefinition, BindingObject } from '../definition.js';
import { subjectKindsOf } from '../subject/memory.js';
import { subjectProblems, toSubject, type Subject } from '../subject/subject.js';

/** A binding of any kind, as the webhook and the reconciler see it. Nothing else reads a binding's spec. */
export interface Entry extends Binding {
  readonly namespace: string;
  /** Absent if the binding is not valid. */
  readonly subject?: Subject;
  /** The subject's kind, and those of former subjects. */
  readonly kinds: readonly KindName[];
  readonly deleting: boolean;
  /** An invalid binding is stored when no webhook is there to refuse it. It changes nothing until it is mended. */
  readonly problems: readonly Problem[];
}

/** Never throws: one bad binding must not stop the others. */
export function entryOf<T extends BindingObject>(
  kind: Kind<T>,
  { project, validate }: BindingDefinition<T>,
  binding: Frozen<T>,
): Entry {
  const object = binding as Frozen<BindingObject>;
  const { name, namespace = '', uid, generation, resourceVersion, creationTimestamp } = object.metadata;
  const identity = {
    id: bindingId(kind, name),
    namespace,
    revision: { uid, generation, resourceVersion },
    created: creationTimestamp,
    deleting: object.metadata.deletionTimestamp !== undefined,
  };
  const problems: Problem[] = [];
  try {
    problems.push(...subjectProblems(object.spec?.subject, namespace));
    problems.push(...(validate?.(binding) ?? []));
    if (problems.length === 0) {
      const subject = toSubject(object.spec.subject, namespace);
      return { ...identity, subject, kinds: subjectKindsOf(object, subject), projection: project(binding), problems };
    }
  } catch (error) {
    problems.push({ path: 'spec', message: `cannot be used: ${messageOf(error)}` });
  }
  return { ...identity, kinds: subjectKindsOf(object), problems };
}
