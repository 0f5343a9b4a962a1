import {
  findCause,
  isNotFound,
  KeelsonError,
  KindNotServedError,
  type Frozen,
  type Kind,
  type KindName,
  type KubeObject,
} from '@keelson/kube';
import type { Entry } from '../catalog/entry.js';
import { groupKind, selects } from '../subject/subject.js';
import { isImmutable } from '../subject/workloads.js';
import { carriedBy, type Needs } from './needs.js';

type Workload = Frozen<KubeObject>;

/** A workload that should have a binding, or has it and should not. */
export interface Target {
  readonly kind: Kind;
  readonly workload: Workload;
  readonly selected: boolean;
}

/** Everything of one kind that concerns a binding. */
export interface Survey {
  readonly name: KindName;
  /** Whether this is the subject's kind. */
  readonly current: boolean;
  readonly kind?: Kind;
  readonly targets: readonly Target[];
  /** Why the kind cannot be read. The binding runs again once it can. */
  readonly error?: unknown;
}

/** The cache has neither status nor replicas, so only these numbers would show the tracker that they changed. */
function withoutVersion(workload: Workload): unknown {
  return { ...workload, metadata: { ...workload.metadata, resourceVersion: undefined, generation: undefined } };
}

/** Reads whole workloads, for their versions, and depends on all of them but the version. */
async function tracked<T>(
  read: (options: { select?: typeof withoutVersion; track?: boolean }) => Promise<T[]>,
): Promise<Workload[]> {
  await read({ select: withoutVersion });
  return (await read({ track: false })) as Workload[];
}

async function targetsIn(
  { workloads, clientOf }: Needs,
  entry: Entry,
  kind: Kind,
  current: boolean,
): Promise<Target[]> {
  const { id, namespace, deleting } = entry;
  const subject = current ? entry.subject : undefined;
  const targets = new Map<string, Target>();
  const add = (workload: Workload, selected: boolean): void => {
    targets.set(workload.metadata.name, { kind, workload, selected });
  };

  if (!isImmutable(kind)) {
    const where = { apiVersion: kind.apiVersion, kind: kind.kind, namespace };
    for (const workload of await tracked((options) => workloads.byIndex(where, 'carries', id, options))) {
      add(workload, !deleting && !!subject && selects(subject, workload));
    }
    if (subject && deleting) {
      // One that was bound as it was created, a moment ago, may not be cached yet. There will be no later run.
      const fields = subject.name === undefined ? undefined : { 'metadata.name': subject.name };
      const live = await clientOf(kind).list({ namespace, selector: subject.selector, fields });
      for (const workload of live) if (carriedBy(workload).includes(id)) add(workload, false);
    }
  }
  if (subject && !deleting) {
    for (const workload of await tracked((options) => workloads.find(subject, options))) add(workload, true);
  }
  return [...targets.values()].sort((a, b) => (a.workload.metadata.name < b.workload.metadata.name ? -1 : 1));
}

/** Finds a binding's subjects, present and former. A kind that cannot be read hides no other. */
export function survey(needs: Needs, entry: Entry): Promise<Survey[]> {
  const surveys = entry.kinds.map(async (name): Promise<Survey> => {
    const current = !!entry.subject && groupKind(entry.subject) === groupKind(name);
    const wanted = current && !entry.deleting;
    try {
      const kind = await needs.workloads.kindOf(name);
      if (kind.namespaced) return { name, current, kind, targets: await targetsIn(needs, entry, kind, current) };
      const error = wanted ? new KeelsonError(`${name.kind} is not namespaced. Choose another subject.`) : undefined;
      return { name, current, targets: [], error };
    } catch (error) {
      needs.run.signal.throwIfAborted();
      // A kind that is gone has taken its workloads with it.
      const gone = findCause(error, KindNotServedError) !== undefined || isNotFound(error);
      return { name, current, targets: [], error: gone && !wanted ? undefined : error };
    }
  });
  return Promise.all(surveys);
}
