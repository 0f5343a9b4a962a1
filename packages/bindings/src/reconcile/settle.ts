import { isConflict, isNotFound, KeelsonError, type Frozen, type JsonPatch, type KubeObject } from '@keelson/kube';
import jsonPatch from 'fast-json-patch';
import { bind, type BindResult } from '../bind/index.js';
import type { Entry } from '../catalog/entry.js';
import { keeper } from '../catalog/keep.js';
import { isImmutable } from '../subject/workloads.js';
import { formatTouch, readTouch, touchAnnotation, withoutTouch } from '../touch.js';
import type { Needs } from './needs.js';
import type { Target } from './survey.js';

type Workload = Frozen<KubeObject>;
type Plan = BindResult<Workload>;

const MOST_TRIES = 5;

/** A change of one workload runs its binding, which may have a thousand others that have not changed. */
const settledPlans = new WeakMap<Workload, { readonly entries: readonly Entry[]; readonly plan: Plan }>();

/** The API server took a write, and stored something else. */
export class NotKeptError extends KeelsonError {
  override readonly name = 'NotKeptError';

  constructor() {
    super(
      'The API server accepted the change but did not keep it. ' +
        "Check that the kind's schema has a whole pod template, and that no other webhook undoes the change.",
    );
  }
}

/** A workload as it is stored now, and what `bind` says of it. */
export interface Settled {
  readonly workload: Workload;
  readonly plan: Plan;
  readonly wrote: boolean;
}

/** Brings workloads in line with all their bindings, on behalf of one of them. */
export class Settler {
  readonly #needs: Needs;
  readonly #entry: Entry;
  readonly #throughWebhook: boolean;

  constructor(needs: Needs, entry: Entry, throughWebhook: boolean) {
    this.#needs = needs;
    this.#entry = entry;
    this.#throughWebhook = throughWebhook;
  }

  /** Returns nothing if the workload is gone. What it returns has been read back from the API server. */
  async settle(target: Target): Promise<Settled | undefined> {
    const client = this.#needs.clientOf(target.kind);
    let workload: Workload | undefined = target.workload;
    let wrote = false;
    let failure: unknown;
    for (let tries = 0; workload; tries++) {
      const plan = this.#plan(workload);
      if (isImmutable(workload) || this.#isDone(workload, plan, wrote)) return { workload, plan, wrote };
      if (tries === MOST_TRIES) throw failure;
      try {
        workload = await this.#write(target, workload);
        wrote = true;
        failure = new NotKeptError();
      } catch (error) {
        if (isNotFound(error)) return undefined;
        if (!isConflict(error)) throw error;
        failure = error;
        workload = await client.get(target.workload.metadata);
      }
    }
    return undefined;
  }

  #plan(workload: Workload): Plan {
    const { catalog } = this.#needs;
    const { namespace } = this.#entry;
    const entries = catalog.selecting(namespace, workload);
    const known = settledPlans.get(workload);
    if (known?.entries.length === entries.length && known.entries.every((entry, at) => entry === entries[at])) {
      return known.plan;
    }
    const plan = bind(workload, entries, { keep: keeper(catalog, namespace, [this.#entry]) });
    // Whether a binding is kept depends on more than the entries.
    const lasting = !plan.changed && ![...plan.outcomes.values()].some(({ state }) => state === 'kept');
    if (lasting) settledPlans.set(workload, { entries, plan });
    return plan;
  }

  #isDone(workload: Workload, plan: Plan, wrote: boolean): boolean {
    const { catalog } = this.#needs;
    const { id, namespace } = this.#entry;
    if (readTouch(workload)?.some((touched) => touched.id === id)) return false;
    if (!plan.changed) return true;
    if (!wrote) return false;
    // What is still amiss with another binding is for that one to report.
    const own = catalog.selecting(namespace, workload).filter((entry) => entry.id === id);
    const keepOwn = keeper(catalog, namespace, [this.#entry]);
    return !bind(workload, own, { keep: (recorded) => recorded.id !== id || keepOwn(recorded) }).changed;
  }

  /**
   * What admission adds belongs to no field manager. What a patch adds is ours, with the whole list if that is atomic,
   * and the user's next server-side apply would conflict. So content is patched only when no webhook acts.
   */
  async #write({ kind }: Target, workload: Workload): Promise<Workload | undefined> {
    const client = this.#needs.clientOf(kind);
    const { metadata } = workload;
    let whole: Workload | undefined;
    if (this.#throughWebhook) {
      const touch = formatTouch([this.#entry, ...this.#needs.catalog.selecting(this.#entry.namespace, workload)]);
      const annotations = { [touchAnnotation]: touch };
      whole = await client.patch(metadata, { metadata: { resourceVersion: metadata.resourceVersion, annotations } });
      if (!readTouch(whole)) return whole;
    } else {
      whole = await client.get(metadata);
      if (!whole) return undefined;
    }
    const changes = jsonPatch.compare(whole, this.#plan(withoutTouch(whole)).workload) as JsonPatch;
    if (changes.length === 0) return whole;
    // Unlike a "test", which fails as an invalid request, this fails as a conflict.
    const precondition = {
      op: 'replace',
      path: '/metadata/resourceVersion',
      value: whole.metadata.resourceVersion,
    } as const;
    return await client.jsonPatch(metadata, [precondition, ...changes]);
  }
}
