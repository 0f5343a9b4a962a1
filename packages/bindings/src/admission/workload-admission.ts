import { sleep, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import type { AdmissionRequest } from '@keelson/webhook';
import { bind, readRecord, type RecordedBinding, type WorkloadShape } from '../bind/index.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Entry } from '../catalog/entry.js';
import { keeper } from '../catalog/keep.js';
import { selects } from '../subject/subject.js';
import { isImmutable } from '../subject/workloads.js';
import { asDictated, readTouch, withoutTouch } from '../touch.js';
import { LiveReads } from './live-reads.js';

type Workload = Frozen<KubeObject>;
type Request = Pick<AdmissionRequest, 'old' | 'resource' | 'namespace' | 'signal' | 'log' | 'warn'>;

const CATCH_UP_MS = 1000;
const CATCH_UP_POLL_MS = 10;
const RESOLVE_MS = 5000;
const RESOLVE_POLL_MS = 100;

/** Binds workloads as they are written. */
export class WorkloadAdmission {
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #live: LiveReads<Entry[]>;

  constructor(catalog: Catalog, clock: Clock) {
    this.#catalog = catalog;
    this.#clock = clock;
    this.#live = new LiveReads((namespace) => catalog.readLive(namespace));
  }

  async admit(object: Workload, request: Request): Promise<Workload> {
    const { old, namespace } = request;
    if (!namespace || (old && isImmutable(object))) return object;

    // A touch that is stored was not acted on, and this write may be the reconciler's own patch.
    const touch = this.#ownTouch(object) ?? this.#ownTouch(old);
    if (touch && !this.#hasSeen(touch)) {
      const dictated = asDictated(object, old);
      if (dictated) return unmanaged(dictated, old);
      if (!(await this.#catchUp(touch, request))) return readTouch(old) ? object : unmanaged(withoutTouch(object), old);
    }

    const { group, version, resource: plural } = request.resource;
    const shape = this.#catalog.shapes.shapeOf({ group, version, plural });
    const stored = old ? readRecord(old).bindings : [];
    const entries = old
      ? this.#catalog.selecting(namespace, object).filter(this.#mayAdd(old, [...stored, ...(touch ?? [])], shape))
      : await this.#selectingNew(namespace, object, request);

    const keep = keeper(this.#catalog, namespace, touch);
    // `kubectl replace` drops the record, and `bind` asks `keep` only about what the new object has.
    const carriedOver = stored
      .filter((recorded) => this.#catalog.serves(recorded.id) && keep(recorded))
      .filter(({ id }) => !entries.some((entry) => entry.id === id));

    const given = this.#ownTouch(object) ? unmanaged(withoutTouch(object), old) : object;
    const { workload, outcomes } = bind(given, [...entries, ...carriedOver], {
      previous: old,
      shape,
      keep,
      adopt: this.#catalog.adopt,
    });
    for (const [id, outcome] of outcomes) if ('message' in outcome) request.warn(`${id}: ${outcome.message}`);
    for (const { id, projection } of old ? [] : entries) {
      if (!projection)
        request.warn(`${id}: It is not resolved, so this ${object.kind} starts without it. See its status.`);
    }
    return workload;
  }

  /**
   * A stored workload that could have a binding and lacks it may just have been unbound, by a replica that knows more.
   * So only the reconciler's touch adds such a binding.
   */
  #mayAdd(
    old: Workload,
    storedOrTouched: readonly RecordedBinding[],
    shape: WorkloadShape | undefined,
  ): (entry: Entry) => boolean {
    const allowed = new Set(storedOrTouched.map(({ id }) => id));
    return (entry) => {
      const { id, subject } = entry;
      if (allowed.has(id) || !subject || !selects(subject, old) || !this.#catalog.admits(undefined, old)) return true;
      return bind(old, [entry], { shape }).outcomes.get(id)?.state === 'clash';
    };
  }

  #ownTouch(workload: Workload | undefined): RecordedBinding[] | undefined {
    const touch = readTouch(workload);
    return touch?.every(({ id }) => this.#catalog.serves(id)) ? touch : undefined;
  }

  #hasSeen(touch: readonly RecordedBinding[]): boolean {
    return touch.every((seen) => this.#catalog.hasSeen(seen));
  }

  /** Returns false if this replica still knows less than the reconciler did. */
  async #catchUp(touch: readonly RecordedBinding[], { signal, log }: Request): Promise<boolean> {
    for (let waited = 0; !this.#hasSeen(touch); waited += CATCH_UP_POLL_MS) {
      if (waited >= CATCH_UP_MS) {
        log.warn('The cache of bindings is behind; asking the reconciler what to change');
        return false;
      }
      await sleep(this.#clock, CATCH_UP_POLL_MS, signal);
    }
    return true;
  }

  /** A binding that came in the same file is resolved in a moment, and the first pods should have it. */
  async #selectingNew(namespace: string, workload: Workload, request: Request): Promise<Entry[]> {
    const deadline = this.#clock.monotonic() + RESOLVE_MS;
    for (;;) {
      const entries = isImmutable(workload)
        ? await this.#selectingLive(namespace, workload, request)
        : this.#catalog.selecting(namespace, workload);
      if (!entries.some(({ resolving }) => resolving) || this.#clock.monotonic() >= deadline) return entries;
      await sleep(this.#clock, RESOLVE_POLL_MS, request.signal);
    }
  }

  /** A Job or Pod gets no second chance, and the binding that was applied just before it may not be cached yet. */
  async #selectingLive(namespace: string, workload: Workload, { log }: Request): Promise<Entry[]> {
    try {
      // The API server has checked the namespace's labels, which the cache may not have yet.
      const entries = this.#catalog.admits(undefined, workload) ? await this.#live.get(namespace) : [];
      return entries.filter(({ subject, deleting }) => subject && !deleting && selects(subject, workload));
    } catch (error) {
      log.warn('Cannot read bindings live; using the cache', { error });
      return this.#catalog.selecting(namespace, workload);
    }
  }
}

/** The API server has already made the reconciler the manager of the annotation, and would keep that for good. */
function unmanaged(workload: Workload, old: Workload | undefined): Workload {
  const managedFields = old?.metadata.managedFields;
  if (!managedFields || readTouch(old)) return workload;
  return { ...workload, metadata: { ...workload.metadata, managedFields } };
}
