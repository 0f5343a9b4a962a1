import type { Part } from '@keelson/injection';
import { KeelsonError, matchesSelector, withExactIntegers, type KubeObject } from '@keelson/kube';
import type { Manifest } from '@keelson/manifest';
import { bind, bindingId, readRecord, type BindResult } from '../bind/index.js';
import { groupKind } from '../bind/shape.js';
import { bindingKindsIn, type BindingKind } from '../definition/binding-kind.js';
import { bindingKinds } from '../kinds/index.js';
import { selectionAdvice, selectors } from '../policy/selection.js';
import type { SelectionMode } from '../policy/settings.js';
import { selects } from '../subject/subject.js';
import { bindingsIn, type FoundBinding } from './bindings.js';
import { Findings, sourceOf } from './findings.js';
import { shapesIn } from './mappings.js';
import { metadataProblems } from './schema.js';

interface RenderOptions {
  /** A program with binding kinds of its own, and the file that it was loaded from. */
  readonly program?: { readonly entry: string; readonly parts: Part } | undefined;
  /** For documents that name none. */
  readonly namespace: string;
  readonly selectionMode: SelectionMode;
}

/** Applies the bindings among some manifests to the workloads among them. Gives those that change, and what is amiss. */
export function renderBindings(
  manifests: readonly Manifest[],
  options: RenderOptions,
): { changed: Map<Manifest, object>; findings: Findings } {
  const findings = new Findings();
  return { changed: bindAll(manifests, options, findings), findings };
}

function kindsOf({ program }: RenderOptions): BindingKind[] {
  const own = program ? bindingKindsIn(program.parts) : [];
  if (program && own.length === 0) {
    throw new KeelsonError(`${program.entry} has no binding kind. Add one with defineBinding.`);
  }
  return [...own, ...bindingKindsIn(bindingKinds)];
}

/** Returns the workloads that change. */
function bindAll(manifests: readonly Manifest[], options: RenderOptions, findings: Findings): Map<Manifest, object> {
  const namespaceOf = ({ object }: Manifest): string => object.metadata?.namespace || options.namespace;
  const optsIn = ({ object }: Manifest): boolean =>
    matchesSelector(selectors[options.selectionMode], object.metadata?.labels ?? undefined);
  const namespaces = manifests.filter(({ object }) => groupKind(object) === 'Namespace');
  const closed = new Set(namespaces.filter((each) => !optsIn(each)).map(({ object }) => object.metadata?.name));
  const kinds = kindsOf(options);
  const bindings = bindingsIn(manifests, kinds, namespaceOf, findings);
  const shapeOf = shapesIn(manifests, findings);
  const isForeign = ({ id }: { id: string }): boolean => !kinds.some(({ kind }) => id.startsWith(bindingId(kind, '')));

  const advice = selectionAdvice[options.selectionMode];
  const idle = new Set([...bindings.values()].flat());
  const turnedDown = new Map<FoundBinding, string>();
  const changed = new Map<Manifest, object>();
  for (const manifest of manifests) {
    if (!manifest.object.metadata || findings.refuse(manifest, ...metadataProblems(manifest.object))) continue;
    const workload = manifest.object as KubeObject;
    const namespace = namespaceOf(manifest);
    const matching = (bindings.get(namespace) ?? []).filter(({ subject }) => selects(subject, workload));
    const wanted = optsIn(manifest) && !closed.has(namespace) ? matching : [];
    for (const binding of matching) turnedDown.set(binding, `${nameOf(manifest)}. ${advice}`);
    if (wanted.length === 0 && readRecord(workload).bindings.length === 0) continue;
    const result = bind(workload, wanted, { shape: shapeOf(workload), keep: isForeign });
    report(manifest, wanted, result, findings);
    for (const binding of wanted) {
      if (result.skipped) turnedDown.set(binding, `${nameOf(manifest)}. ${result.skipped.message}`);
      else idle.delete(binding);
    }
    if (result.changed)
      changed.set(
        manifest,
        withExactIntegers(result.workload, () => [[workload]]),
      );
  }
  for (const binding of idle) {
    const { manifest, subject, subjectPath } = binding;
    const message = turnedDown.has(binding)
      ? `matches only workloads that are left alone, such as ${turnedDown.get(binding)}`
      : `matches no ${subject.kind} of namespace ${subject.namespace} in the input`;
    findings.warn(manifest, { path: subjectPath, message });
  }
  return changed;
}

function nameOf(manifest: Manifest): string {
  const { kind, metadata } = manifest.object;
  return `${kind} ${metadata?.name ?? metadata?.generateName} at ${sourceOf(manifest)}`;
}

function report(
  manifest: Manifest,
  bindings: readonly FoundBinding[],
  { skipped, outcomes }: BindResult<KubeObject>,
  findings: Findings,
): void {
  for (const { id, subject, subjectPath, manifest: source } of bindings) {
    // A selector is expected to match a Deployment's ReplicaSets too.
    if (skipped?.reason === 'Inherited' && subject.name === undefined) continue;
    const cause = skipped ?? outcomes.get(id);
    if (!cause || !('message' in cause)) continue;
    findings.refuse(source, { path: subjectPath, message: `cannot bind ${nameOf(manifest)}. ${cause.message}` });
  }
}
