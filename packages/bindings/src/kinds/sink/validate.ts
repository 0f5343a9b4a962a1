import { isRecord, type Frozen } from '@keelson/kube';
import { destinationProblems } from '@keelson/tracker';
import type { Problem } from '@keelson/webhook';
import type { SinkBinding } from '../../generated/sink-binding.js';

/** Defaulting runs before the schema is checked, so any field can be missing. */
export function setDefaults({ metadata: { namespace }, spec }: SinkBinding): void {
  const ref = spec?.sink?.ref;
  if (isRecord(ref) && namespace) ref.namespace ||= namespace;
}

/** Checks all but the subject, which every kind of binding has. */
export function validate({ metadata: { namespace }, spec }: Frozen<SinkBinding>): Problem[] {
  const problems: Problem[] = destinationProblems(spec.sink, { path: 'spec.sink', namespace, crossNamespace: true });
  for (const [name, value] of Object.entries(spec.ceOverrides?.extensions ?? {})) {
    const path = `spec.ceOverrides.extensions[${JSON.stringify(name)}]`;
    if (!/^[a-zA-Z\d]+$/.test(name))
      problems.push({ path, message: 'must be named with ASCII letters and digits only' });
    // Knative's CRD lets any value through.
    if (typeof value !== 'string') problems.push({ path, message: 'must be a string. Put it in quotes' });
  }
  return problems;
}
