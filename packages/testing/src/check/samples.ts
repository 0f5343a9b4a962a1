import { OwnKind, type RunRead } from '@keelson/injection';
import { KeelsonError, parseKey, type Kind } from '@keelson/kube';
import { ConfigMap, Namespace, Secret, ServiceAccount } from '@keelson/kube/kinds';
import { describeObject, identify } from '../diff.js';
import { MemoryServer, type Stored } from '../memory/index.js';
import type { Setup } from '../simulation/setup.js';
import { leastOf, schemaOf, twinName } from './edits.js';

export interface Sample {
  readonly kind: Kind;
  readonly object: Stored;
}

/** What can be made of a kind that a reconciler reads, without knowing what it looks for. */
const STUBS = new Map<Kind, object>([
  [ConfigMap, { data: { key: 'value' } }],
  [Secret, { stringData: { key: 'value' } }],
  [Namespace, {}],
  [ServiceAccount, {}],
]);

/** Whether objects of a kind are there to be named by others. */
export const isReferredTo = (kind: Kind): boolean => STUBS.has(kind);

function sampleOf(kind: Kind, { namespace = 'default', ...metadata }: Stored['metadata'], content: unknown): Sample {
  const { apiVersion, kind: name } = kind;
  return {
    kind,
    object: {
      ...(content as object),
      apiVersion,
      kind: name,
      metadata: { ...metadata, ...(kind.namespaced && { namespace }) },
    },
  };
}

/** The given objects. Without any, the least object that the schema of each of the program's kinds takes. */
export function firstSamples<Outside>({ plan, kinds }: Setup<Outside>, given: readonly Stored[]): Sample[] {
  const server = new MemoryServer({ kinds });
  const own = new Map(plan.declared(OwnKind).map(({ kind }) => [kind.plural + kind.group, kind]));
  const samples = given.map((object) => {
    const kind = server.kindOf(object);
    if (!kind)
      throw new KeelsonError(
        `The program knows no ${object.kind} of ${object.apiVersion}. Leave that sample out, or add its Kind to "kinds".`,
      );
    if (!object.metadata?.name) throw new KeelsonError(`A sample of ${object.kind} has no metadata.name. Give it one.`);
    return sampleOf(kind, object.metadata, { ...object, status: undefined });
  });
  const ids = samples.map(({ object }) => identify(object));
  const twice = samples.find(({ object }, at) => ids.indexOf(identify(object)) !== at);
  if (twice) throw new KeelsonError(`The samples have ${describeObject(twice.object)} twice. Keep one.`);
  if (samples.length > 0) return samples;
  if (own.size === 0)
    throw new KeelsonError('The program has no kind of its own to draw objects from. Give it samples.');
  return [...own.values()].map((kind) => {
    const spec = schemaOf(kind)?.properties?.['spec'];
    return sampleOf(kind, { name: kind.kind.toLowerCase() }, spec && { spec: leastOf(spec) });
  });
}

/** Whether a sample's content names something. */
const mentions = ({ object }: Sample, name: string): boolean =>
  JSON.stringify({ ...object, metadata: undefined }).includes(JSON.stringify(name));

/** Adds what the samples name and a run has read in vain. `isMade` tells what the program makes by itself. */
export function withReferenced(
  samples: readonly Sample[],
  reads: readonly RunRead[],
  isMade: (sample: Sample) => boolean,
): Sample[] {
  const all = new Map(samples.map((sample) => [identify(sample.object), sample]));
  for (const { kind: name, query } of reads) {
    const [kind, content] = [...STUBS].find(([one]) => one.kind === name) ?? [];
    const stub = kind && sampleOf(kind, parseKey(query), content);
    if (!stub || all.has(identify(stub.object)) || isMade(stub)) continue;
    if (samples.some((sample) => mentions(sample, stub.object.metadata.name))) all.set(identify(stub.object), stub);
  }
  return [...all.values()];
}

/** A copy of each built-in object that a sample names, for an edit to name in its place. */
export function twinsOf(samples: readonly Sample[]): Sample[] {
  return samples
    .filter(
      ({ kind, object }) => isReferredTo(kind) && samples.some((sample) => mentions(sample, object.metadata.name)),
    )
    .map(({ kind, object }) => ({
      kind,
      object: { ...object, metadata: { ...object.metadata, name: twinName(object.metadata.name) } },
    }))
    .filter((twin) => !samples.some(({ object }) => identify(object) === identify(twin.object)));
}
