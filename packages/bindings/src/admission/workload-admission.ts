import { sleep, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import type { AdmissionRequest } from '@keelson/webhook';
import { bind, hasSameEntries, readRecord, type RecordedBinding, type WorkloadShape } from '../bind/index.js';
import type { Catalog } from '../catalog/catalog.js';
import type { CatalogEntry } from '../catalog/catalog-entry.js';
import { shouldKeep } from '../catalog/keep.js';
import { selects } from '../subject/subject.js';
import { isImmutable } from '../subject/workloads.js';
import { applyTouchPatch, readTouch, touchManager, withoutTouch } from './touch.js';
import { AdmissionWaits } from './admission-waits.js';
import { NewWorkloads } from './new-workloads.js';

type Workload = Frozen<KubeObject>;
type Request = Pick<AdmissionRequest, 'old' | 'fieldManager' | 'resource' | 'namespace' | 'signal' | 'log' | 'warn'>;

const CATCH_UP_MS = 1000;
const CATCH_UP_POLL_MS = 10;

/** Binds workloads as they are written. */
export class WorkloadAdmission {
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #newWorkloads: NewWorkloads;

  constructor(catalog: Catalog, clock: Clock, apiCalls: AdmissionWaits = new AdmissionWaits(clock)) {
    this.#catalog = catalog;
    this.#clock = clock;
    this.#newWorkloads = new NewWorkloads(catalog, clock, apiCalls);
  }

  async admit(object: Workload, request: Request): Promise<Workload> {
    const { old, namespace } = request;
    if (!namespace || (old && isImmutable(object))) return object;

    // If the stored workload has a touch, no webhook acted on it, and this write may be the reconciler's direct patch.
    const touch = this.#ownTouch(object) ?? this.#ownTouch(old);
    if (touch && !this.#hasSeen(namespace, touch)) {
      const patched = applyTouchPatch(object, old);
      if (patched) return unmanaged(patched, old);
      if (!(await this.#catchUp(touch, request))) return readTouch(old) ? object : unmanaged(withoutTouch(object), old);
    }

    const { group, version, resource: plural } = request.resource;
    const shape = this.#catalog.shapes.shapeOf({ group, version, plural });
    if (old && !touch && request.fieldManager === touchManager) return this.#readmit(namespace, object, old, shape);

    const stored = old ? readRecord(old).bindings : [];
    const entries = old
      ? this.#catalog.selecting(namespace, object).filter(this.#mayAdd(old, [...stored, ...(touch ?? [])], shape))
      : this.#admittedNow(await this.#newWorkloads.bindingsOf(namespace, object, request));

    const keep = shouldKeep({ catalog: this.#catalog, clock: this.#clock }, namespace, old, touch);
    // `kubectl replace` drops the record, and `bind` asks `keep` only about what the new object has.
    const carriedOver = stored
      .filter((recorded) => this.#catalog.serves(recorded.id) && keep(recorded))
      .filter(({ id }) => !entries.some((entry) => entry.id === id));

    const given = this.#ownTouch(object) ? unmanaged(withoutTouch(object), old) : object;
    const { workload, outcomes } = bind(given, [...entries, ...carriedOver], {
      previous: old,
      live: true,
      shape,
      keep,
      adopt: this.#catalog.adopt,
    });
    for (const [id, outcome] of outcomes) if ('message' in outcome) request.warn(`${id}: ${outcome.message}`);
    return workload;
  }

  /** The time in the ledger tells this workload from a copy of it that is restored later. */
  #admittedNow(entries: readonly CatalogEntry[]): CatalogEntry[] {
    const admittedAt = new Date(this.#clock.now()).toISOString();
    return entries.map((entry) => ({ ...entry, revision: { ...entry.revision, admittedAt } }));
  }

  /**
   * The second call for a touch. The first has decided which bindings the workload has, perhaps on a replica that knows
   * more or less than this one. What is left is to bind the containers that other webhooks have added since. A later
   * version of a binding is left to the next touch, because webhooks that are not called again would miss its entries.
   */
  #readmit(namespace: string, object: Workload, old: Workload, shape: WorkloadShape | undefined): Workload {
    const decided = readRecord(object).bindings;
    const entries = this.#catalog
      .selecting(namespace, object)
      .filter((entry) => decided.some(({ id, revision }) => id === entry.id && revision?.uid === entry.revision?.uid));
    const options = { previous: old, live: true, shape, keep: () => true };
    const { workload, outcomes } = bind(object, entries, options);
    const asDecided = entries.filter(
      ({ id }) => outcomes.get(id)?.state !== 'bound' || hasSameEntries(id, object, workload),
    );
    return asDecided.length === entries.length ? workload : bind(object, asDecided, options).workload;
  }

  /**
   * A stored workload that could have a binding and lacks it may just have been unbound, by a replica that knows more.
   * So only the reconciler's touch adds such a binding.
   */
  #mayAdd(
    old: Workload,
    storedOrTouched: readonly RecordedBinding[],
    shape: WorkloadShape | undefined,
  ): (entry: CatalogEntry) => boolean {
    const allowed = new Set(storedOrTouched.map(({ id }) => id));
    return (entry) => {
      const { id, subject } = entry;
      if (allowed.has(id) || !subject || !selects(subject, old) || !this.#catalog.admits(undefined, old)) return true;
      return bind(old, [entry], { shape, live: true }).outcomes.get(id)?.state === 'clash';
    };
  }

  #ownTouch(workload: Workload | undefined): RecordedBinding[] | undefined {
    const touch = readTouch(workload);
    return touch?.every(({ id }) => this.#catalog.serves(id)) ? touch : undefined;
  }

  #hasSeen(namespace: string | undefined, touch: readonly RecordedBinding[]): boolean {
    return touch.every((seen) => this.#catalog.hasSeen(namespace, seen));
  }

  /** Returns false if this replica still knows less than the reconciler did. */
  async #catchUp(touch: readonly RecordedBinding[], { namespace, signal, log }: Request): Promise<boolean> {
    for (let waited = 0; !this.#hasSeen(namespace, touch); waited += CATCH_UP_POLL_MS) {
      if (waited >= CATCH_UP_MS) {
        log.warn('The cache of bindings is behind; asking the reconciler what to change');
        return false;
      }
      await sleep(this.#clock, CATCH_UP_POLL_MS, signal);
    }
    return true;
  }
}

/**
 * Restores the stored `managedFields`, or the reconciler would stay the field manager of the removed touch for good.
 */
function unmanaged(workload: Workload, old: Workload | undefined): Workload {
  const managedFields = old?.metadata.managedFields;
  if (!managedFields || readTouch(old)) return workload;
  return { ...workload, metadata: { ...workload.metadata, managedFields } };
}
