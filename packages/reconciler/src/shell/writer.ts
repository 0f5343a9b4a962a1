import {
  isNotFound,
  isRecord,
  isVersionConflict,
  jsonEqual,
  ownValue,
  retryOnConflict,
  type Client,
  type Frozen,
  type KubeObject,
  type MergePatch,
} from '@keelson/kube';
import type { Condition } from './conditions.js';

export interface Status {
  observedGeneration?: number;
  conditions?: Condition[];
}

export interface WithStatus extends KubeObject {
  status?: Status;
}

/** The JSON merge patch that turns one value into another. */
function mergeDiff(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return to ?? null;
  const keys = [...new Set([...Object.keys(from), ...Object.keys(to)])];
  const changed = keys.filter((key) => !jsonEqual(ownValue(from, key), ownValue(to, key)));
  return Object.fromEntries(changed.map((key) => [key, mergeDiff(ownValue(from, key), ownValue(to, key))]));
}

/** Whether a patch that was made against `base` would undo a change that someone has made since. */
function undoes(patch: unknown, base: unknown, theirs: unknown): boolean {
  if (!isRecord(patch) || !isRecord(theirs)) return !jsonEqual(base, theirs) && !jsonEqual(patch ?? undefined, theirs);
  const earlier = isRecord(base) ? base : {};
  return Object.keys(patch).some((key) => undoes(patch[key], ownValue(earlier, key), ownValue(theirs, key)));
}

/** A patch replaces the whole list, so conditions that we did not change are taken from the newer object. */
function rebase(
  base: Frozen<Condition[]> = [],
  ours: Frozen<Condition[]>,
  theirs: Frozen<Condition[]> = [],
): Frozen<Condition>[] {
  const pick = (list: Frozen<Condition[]>, type: string): Frozen<Condition> | undefined =>
    list.find((condition) => condition.type === type);
  const types = [...new Set([...ours, ...theirs].map(({ type }) => type))].sort();
  return types.flatMap((type) => pick(jsonEqual(pick(base, type), pick(ours, type)) ? theirs : ours, type) ?? []);
}

/** What a write of status does when the object has changed. */
interface AfterConflict {
  /** Gives the conditions for the newer status, or nothing if the run no longer applies to it. */
  readonly conditionsOn?: ((newer: Frozen<Status> | undefined) => Condition[] | undefined) | undefined;
  /** It fails. */
  readonly exclusive?: boolean | undefined;
}

/** The shell's writes to the object of one run. Each starts from the answer to the one before. */
export class ObjectWriter {
  /** The newest state of the object that the run knows. */
  latest: Frozen<WithStatus>;
  /** The resourceVersions that these writes made, and that include no other writer's change. */
  readonly ownVersions = new Set<string | undefined>();
  readonly #client: () => Client<WithStatus>;

  constructor(object: Frozen<WithStatus>, client: () => Client<WithStatus>) {
    this.latest = object;
    this.#client = client;
  }

  /** Continues from the author's own write to the object, to avoid a conflict with it, if spec and status are unchanged. */
  follow(written: WithStatus | undefined): void {
    const { metadata, status } = this.latest;
    if (written && written.metadata.generation === metadata.generation && jsonEqual(written.status, status)) {
      this.latest = written;
    }
  }

  /** The version is a precondition, so a finalizer that someone else adds meanwhile is never lost. */
  async setFinalizers(finalizers: readonly string[]): Promise<void> {
    const { metadata } = this.latest;
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, finalizers } };
    this.latest = await this.#client().patch(metadata, patch);
    this.ownVersions.add(this.latest.metadata.resourceVersion);
  }

  /** The object as the API server has it now, with the `managedFields` that caches drop. */
  read(): Promise<WithStatus | undefined> {
    return this.#client().get(this.latest.metadata);
  }

  /** Sends only what differs. Returns false if the object is gone, or is another of the same name. */
  async setStatus(status: Status, { conditionsOn, exclusive }: AfterConflict = {}): Promise<boolean> {
    const base = this.latest.status;
    const diff = mergeDiff(base ?? {}, status) as MergePatch<Status>;
    const { conditions: ours, ...fields } = diff;
    let conflict: unknown;
    // Without a status subresource, a newer object has another generation than the one that this status records.
    let mergeable = !exclusive && this.#client().kind.status?.subresource !== false;
    const write = async (attempt: number): Promise<boolean> => {
      let changes = diff;
      if (attempt > 1) {
        const live = await this.#readSameObject();
        if (!live) return false;
        const conditions = conditionsOn
          ? conditionsOn(live.status)
          : ours && rebase(base?.conditions, ours, live.status?.conditions);
        // A run that saw a stale status, as a new leader's can, must not erase the record of work that was done since.
        mergeable = !undoes(fields, base, live.status) && !(conditionsOn && !conditions);
        if (!mergeable) throw conflict;
        changes = { ...diff, conditions };
        this.latest = live;
      }
      const { metadata } = this.latest;
      const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: changes };
      this.latest = await this.#client().patchStatus(metadata, patch);
      if (attempt === 1) this.ownVersions.add(this.latest.metadata.resourceVersion);
      return true;
    };
    try {
      return await retryOnConflict(write, { retriable: (error) => mergeable && isVersionConflict((conflict = error)) });
    } catch (error) {
      // If the object is still there, a 404 means that the subresource is missing.
      if (isNotFound(error) && !(await this.#readSameObject())) return false;
      throw error;
    }
  }

  async #readSameObject(): Promise<WithStatus | undefined> {
    const live = await this.read();
    return live?.metadata.uid === this.latest.metadata.uid ? live : undefined;
  }
}
