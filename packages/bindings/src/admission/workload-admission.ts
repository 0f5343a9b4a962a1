import { sleep, type Clock, type Frozen, type KubeObject } from '@keelson/kube';
import type { AdmissionRequest } from '@keelson/webhook';
import { bind, readRecord, type RecordedBinding } from '../bind/index.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Entry } from '../catalog/entry.js';
import { keeper } from '../catalog/keep.js';
import { selects } from '../subject/subject.js';
import { isImmutable } from '../subject/workloads.js';
import { readTouch, withoutTouch } from '../touch.js';
import { LiveReads } from './live-reads.js';

type Workload = Frozen<KubeObject>;
type Request = Pick<AdmissionRequest, 'old' | 'namespace' | 'signal' | 'log' | 'warn'>;

const CATCH_UP_MS = 1000;
const CATCH_UP_POLL_MS = 10;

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
    if (touch && !(await this.#catchUp(touch, request))) return object;

    let entries = isImmutable(object)
      ? await this.#selectingLive(namespace, object, request)
      : this.#catalog.selecting(namespace, object);
    if (old) entries = entries.filter(mayAdd(old, touch));

    const keep = keeper(this.#catalog, namespace, touch);
    // `kubectl replace` drops the record, and `bind` asks `keep` only about what the new object has.
    const carriedOver = (old ? readRecord(old).bindings : [])
      .filter((recorded) => this.#catalog.serves(recorded.id) && keep(recorded))
      .filter(({ id }) => !entries.some((entry) => entry.id === id));

    const given = this.#ownTouch(object) ? untouched(object, old) : object;
    const { workload, outcomes } = bind(given, [...entries, ...carriedOver], { previous: old, keep });
    for (const [id, outcome] of outcomes) if ('message' in outcome) request.warn(`${id}: ${outcome.message}`);
    return workload;
  }

  #ownTouch(workload: Workload | undefined): RecordedBinding[] | undefined {
    const touch = readTouch(workload);
    return touch?.every(({ id }) => this.#catalog.serves(id)) ? touch : undefined;
  }

  /** Returns false if this replica still knows less than the reconciler did. */
  async #catchUp(touch: readonly RecordedBinding[], { signal, log }: Request): Promise<boolean> {
    for (let waited = 0; !touch.every((seen) => this.#catalog.hasSeen(seen)); waited += CATCH_UP_POLL_MS) {
      if (waited >= CATCH_UP_MS) {
        log.warn('The cache of bindings is behind; leaving this workload to the reconciler');
        return false;
      }
      await sleep(this.#clock, CATCH_UP_POLL_MS, signal);
    }
    return true;
  }

  /** A Job or Pod gets no second chance, and the binding that was applied just before it may not be cached yet. */
  async #selectingLive(namespace: string, workload: Workload, { log }: Request): Promise<Entry[]> {
    try {
      const entries = await this.#live.get(namespace);
      return entries.filter(({ subject, deleting }) => subject && !deleting && selects(subject, workload));
    } catch (error) {
      log.warn('Cannot read bindings live; using the cache', { error });
      return this.#catalog.selecting(namespace, workload);
    }
  }
}

/**
 * A stored workload that matches a binding and lacks it may just have been unbound, by a replica that knows more. So
 * only the reconciler's touch adds such a binding.
 */
function mayAdd(old: Workload, touch: readonly RecordedBinding[] = []): (entry: Entry) => boolean {
  const allowed = new Set([...readRecord(old).bindings, ...touch].map(({ id }) => id));
  return ({ id, subject }) => allowed.has(id) || !subject || !selects(subject, old);
}

/** The API server has already made the reconciler the manager of the annotation, and would keep that for good. */
function untouched(object: Workload, old: Workload | undefined): Workload {
  const workload = withoutTouch(object);
  const managedFields = old?.metadata.managedFields;
  if (!managedFields || readTouch(old)) return workload;
  return { ...workload, metadata: { ...workload.metadata, managedFields } };
}
