import { controllerOf, isRecord, type Kind } from '@keelson/kube';
import { describeObject } from '../diff.js';
import type { MemoryRequest, MemoryServer, Stored } from '../memory/index.js';
import type { SimulationContext } from './context.js';
import type { Fault } from './faults.js';
import { topConditionOf } from './ready-marks.js';

/** Who harms children. */
export const INTRUDER = 'someone';

/** Work that is done need not be done again, and a claim is not made anew behind its Pod. */
const SPARED_KINDS = new Set(['Job', 'Pod', 'PersistentVolumeClaim']);

interface Scalar {
  readonly pointer: string;
  readonly value: string | number;
}

/** The texts and numbers that a `managedFields` entry names, apart from the keys of list items. */
function* scalarsIn(value: unknown, fields: unknown, pointer: string): Generator<Scalar> {
  if (typeof value === 'string' || typeof value === 'number') return yield { pointer, value };
  for (const [step, inner] of Object.entries(isRecord(fields) ? fields : {})) {
    const name = step.slice(2);
    if (step.startsWith('f:') && isRecord(value)) {
      yield* scalarsIn(value[name], inner, `${pointer}/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`);
    } else if (step.startsWith('k:') && Array.isArray(value)) {
      const key = Object.entries(JSON.parse(name) as object);
      const index = value.findIndex((item) => isRecord(item) && key.every(([field, wanted]) => item[field] === wanted));
      const found = [...scalarsIn(value[index], inner, `${pointer}/${index}`)];
      yield* found.filter((one) => !key.some(([field]) => one.pointer === `${pointer}/${index}/${field}`));
    }
  }
}

/** Only an apply tells what a controller asked for from what the server defaulted. */
function editOf(child: Stored, choice: number): object | undefined {
  const scalars = (child.metadata.managedFields ?? []).flatMap(({ operation, fieldsV1, subresource }) =>
    [...scalarsIn(child, subresource ? {} : fieldsV1, '')].filter(
      ({ pointer }) => !pointer.startsWith('/metadata/') && (operation === 'Apply' || pointer.startsWith('/data/')),
    ),
  );
  const { pointer, value } = scalars[choice % scalars.length] ?? {};
  const edited = typeof value === 'number' ? value + 1 : child.kind === 'Secret' ? btoa('edited') : `${value}-edited`;
  return pointer ? [{ op: 'replace', path: pointer, value: edited }] : undefined;
}

/** Lets someone else edit or delete a child, or strip its labels. */
export class ChildFaults {
  readonly #context: SimulationContext;
  readonly #madeByProcesses = new Set<string | undefined>();

  constructor(context: SimulationContext) {
    this.#context = context;
  }

  created({ metadata }: Stored): void {
    if (metadata.ownerReferences) this.#madeByProcesses.add(metadata.uid);
  }

  /** The children that must be repaired. An owner that is not Ready may rightly stop before it gets to them. */
  get children(): Stored[] {
    if (this.#madeByProcesses.size === 0) return [];
    const { server } = this.#context;
    return server.list().filter((child) => {
      if (
        !this.#madeByProcesses.has(child.metadata.uid) ||
        SPARED_KINDS.has(child.kind) ||
        child.metadata.deletionTimestamp
      )
        return false;
      const owner = ownerOf(server, child);
      if (!owner || owner.metadata.deletionTimestamp || owner.metadata.annotations?.['keelson.dev/paused'])
        return false;
      return (topConditionOf(owner)?.status ?? 'True') === 'True';
    });
  }

  /** Returns what was done, if the server took it. */
  async strike(fault: Fault, candidates: readonly Stored[]): Promise<string | undefined> {
    const { server, injector } = this.#context;
    const child = candidates[fault.choice % candidates.length];
    const kind = child && server.kindOf(child);
    const harm = child && kind && harmOf(fault, kind, child, Math.floor(fault.choice / candidates.length));
    if (!harm) return undefined;
    const dryRun = { ...harm.request, path: `${harm.request.path}&dryRun=All` };
    if ((await server.handleAsync(dryRun, INTRUDER)).status >= 300) return undefined;
    const what = `someone ${harm.verb} ${describeObject(child)}`;
    injector.recordFired(fault, what);
    await server.handleAsync(harm.request, INTRUDER);
    return what;
  }
}

function ownerOf(server: MemoryServer, child: Stored): Stored | undefined {
  const reference = controllerOf(child);
  const kind = reference && server.kindOf(reference);
  return kind && server.get(kind, { namespace: child.metadata.namespace, name: reference.name });
}

function harmOf(
  fault: Fault,
  kind: Kind,
  child: Stored,
  choice: number,
): { verb: string; request: MemoryRequest } | undefined {
  const { namespace, name, labels } = child.metadata;
  const home = `/${kind.group ? 'apis' : 'api'}/${kind.apiVersion}${namespace ? `/namespaces/${namespace}` : ''}`;
  const path = `${home}/${kind.plural}/${encodeURIComponent(name)}?fieldManager=${INTRUDER}`;
  if (fault.kind === 'child-deletion') return { verb: 'deletes', request: { method: 'DELETE', path } };
  const strips = fault.kind === 'child-labels';
  const patch = strips ? labels && [{ op: 'remove', path: '/metadata/labels' }] : editOf(child, choice);
  const request = {
    method: 'PATCH',
    path,
    contentType: 'application/json-patch+json',
    body: JSON.stringify(patch),
  } as const;
  return patch && { verb: strips ? 'strips the labels of' : 'edits', request };
}
