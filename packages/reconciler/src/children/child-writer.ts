import {
  type ApiError,
  combineExactly,
  controllerOf,
  isAlreadyExists,
  isVersionConflict,
  jsonEqual,
  retryOnConflict,
  thaw,
  type JsonPatch,
  type KubeObject,
  type OwnerReference,
} from '@keelson/kube';
import { StaleReadError } from '../controller/outcome.js';
import type { ChildrenContext, StoredObject } from './context.js';
import { digest } from './digest.js';
import { differences } from './drift.js';
import { ImmutableFieldError, immutableFields } from './immutable.js';
import { findInvalidAdditions, isRejection } from './invalid-additions.js';
import { merge, omit, type Addition, type ObjectContent } from './merge.js';
import { isApplyBy, FieldOwnership, subtractFields, type ManagedFieldsEntry } from './field-ownership.js';
import { formatChildAnnotation, OWNER_ANNOTATION, CHILD_ANNOTATION, recordedController } from './annotations.js';

/** No object has this resourceVersion, so an apply that carries it can create an object but never update one. */
const CREATE_ONLY_VERSION = '1';
/** The field manager of the patches that do what an apply cannot, such as removing a field that another manager owns. */
const REPAIR_MANAGER = 'keelson-repair';
const DRY_RUN = { dryRun: true, fieldManager: REPAIR_MANAGER };

/** The parts of a child that a repair may change: not its finalizers or owners, and its status only if one is desired. */
function contentOf(object: StoredObject, desired: KubeObject): ObjectContent {
  const { apiVersion: _version, kind: _kind, metadata, ...content } = object;
  const { labels = {}, annotations = {} } = metadata;
  const status = Reflect.get(desired, 'status') === undefined && { status: undefined };
  return { ...content, ...status, metadata: { labels, annotations } };
}

/** A JSON Patch that replaces whole top-level fields, labels and annotations. */
function patchBetween(before: ObjectContent, after: ObjectContent, at = ''): JsonPatch {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key): JsonPatch => {
    const [path, value] = [`${at}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`, after[key]];
    if (jsonEqual(before[key], value)) return [];
    if (path === '/metadata') return patchBetween(before[key] as ObjectContent, value as ObjectContent, path);
    return [value === undefined ? { op: 'remove', path } : { op: 'add', path, value }];
  });
}

/**
 * A field that we stop applying is removed only if no other manager owns it. So this drops the entry of `REPAIR_MANAGER`.
 * After our first apply to an existing child, it also takes our fields from other managers, such as a restore tool.
 */
function managedFieldsPatch({ metadata }: KubeObject, manager: string, isFirstApply: boolean): JsonPatch {
  const { managedFields = [] } = metadata;
  const ours = managedFields.find((entry) => isApplyBy(entry, manager));
  const value = managedFields.flatMap((entry): ManagedFieldsEntry[] => {
    if (entry.manager === REPAIR_MANAGER) return [];
    if (!isFirstApply || entry === ours || entry.subresource) return [entry];
    const fieldsV1 = subtractFields(entry.fieldsV1 ?? {}, ours?.fieldsV1);
    return fieldsV1 ? [{ ...entry, fieldsV1 }] : [];
  });
  return !ours || jsonEqual(value, managedFields) ? [] : [{ op: 'replace', path: '/metadata/managedFields', value }];
}

/** Sends the requests that bring one child to its desired state. The caller has checked that the child may be written. */
export class ChildWriter {
  readonly #context: ChildrenContext;
  readonly #desired: KubeObject;

  constructor(context: ChildrenContext, desired: KubeObject) {
    this.#context = context;
    this.#desired = desired;
  }

  /** True if an apply would change nothing: the child is as desired, or as the server rewrote the same apply before. */
  isUpToDate(stored: StoredObject): boolean {
    if (stored.metadata.managedFields?.some(({ manager }) => manager === REPAIR_MANAGER)) return false;
    const drift = this.#driftOf(stored);
    return drift === undefined || drift === this.#context.results.get(stored.metadata.uid)?.rewritten;
  }

  /** Fails with a conflict if the name is taken. */
  create(): Promise<KubeObject> {
    return this.#apply({ resourceVersion: CREATE_ONLY_VERSION });
  }

  /** Rejects if the server would refuse to create the child even if its name were free. */
  async assertCreatable(): Promise<void> {
    await this.#context.client.create(this.#desired, DRY_RUN).catch((error: unknown) => {
      if (!isAlreadyExists(error)) throw error;
    });
  }

  /** Makes us a child's controller in place of any other, sets its labels and our two annotations, and leaves the rest. */
  reclaim(stored: StoredObject, controller: string): Promise<KubeObject> {
    const { labels, annotations = {}, ownerReferences: ours = [] } = this.#desired.metadata;
    const { resourceVersion, ownerReferences = [] } = stored.metadata;
    const others = thaw<OwnerReference[]>(ownerReferences).filter(
      (other) => !other.controller && other.uid !== ours[0]?.uid,
    );
    const child =
      recordedController(stored) === controller ? undefined : formatChildAnnotation(controller, 'unfinished');
    const metadata = {
      resourceVersion,
      labels,
      annotations: { [OWNER_ANNOTATION]: annotations[OWNER_ANNOTATION], [CHILD_ANNOTATION]: child },
      ownerReferences: [...others, ...ours],
    };
    return this.#context.client.patch(stored.metadata, { metadata }, { fieldManager: REPAIR_MANAGER });
  }

  /** Applies the child. If others' additions make that invalid, it removes them and applies again. */
  async update(stored: StoredObject): Promise<KubeObject> {
    const { results, program } = this.#context;
    const { uid, managedFields } = stored.metadata;
    const applied = await this.#apply({ uid }).catch(async (error: unknown) => {
      if (!isRejection(error)) throw error;
      const rejected = digest([this.#desired, contentOf(stored, this.#desired), error.message]);
      if (results.get(uid)?.rejected === rejected) throw this.#explain(error, stored);
      if (await this.#removeInvalidAdditions(stored)) return await this.#apply({ uid });
      results.set(uid, { ...results.get(uid), rejected });
      throw this.#explain(error, stored);
    });
    const isFirstApply = !managedFields?.some((entry) => isApplyBy(entry, program));
    return await this.#patchLatest(applied, (latest) => managedFieldsPatch(latest, program, isFirstApply));
  }

  #explain(error: ApiError, stored: StoredObject): Error {
    const fields = immutableFields(error, () => {
      const { program } = this.#context;
      const differing = differences(stored, this.#desired, program).flatMap(
        ({ path }) => /^spec\.(\w+)/.exec(path)?.[1] ?? [],
      );
      const [before, after] = [stored, this.#desired].map((object): object => Reflect.get(object, 'spec') ?? {});
      const ownership = FieldOwnership.of(stored, program).field('spec');
      const dropped = Object.keys(before ?? {}).filter(
        (name) => Reflect.get(after ?? {}, name) === undefined && ownership.field(name).isOurs,
      );
      return [...new Set([...differing, ...dropped])];
    });
    return fields.length > 0 ? new ImmutableFieldError(stored, fields, error) : error;
  }

  async #apply(precondition: { uid?: string | undefined; resourceVersion?: string }): Promise<KubeObject> {
    const { client, results, program } = this.#context;
    const metadata = { ...this.#desired.metadata, ...precondition };
    const stored = await client.apply({ ...this.#desired, metadata }, { force: true, fieldManager: program });
    const rewritten = this.#driftOf(stored);
    if (rewritten) results.set(stored.metadata.uid, { rewritten });
    else results.delete(stored.metadata.uid);
    return stored;
  }

  /** A digest of the desired child and of how the stored one differs from it, or `undefined` if it does not. */
  #driftOf(stored: StoredObject): string | undefined {
    const { run, program } = this.#context;
    const compare = (actual: StoredObject, desired: KubeObject): string | null => {
      const found = differences(actual, desired, program);
      return found.length > 0 ? digest([desired, found]) : null;
    };
    // Two integers above 2^53 can round to the same number, so their digits are looked up in what the run has read.
    const { object, found = [] } = run ?? {};
    return combineExactly(stored, this.#desired, compare, () => [object ? [object] : [], found.flat()]) ?? undefined;
  }

  /** Writes the desired fields and removes the additions that conflict, in one patch. Returns false if no removal helps. */
  async #removeInvalidAdditions(known: StoredObject): Promise<boolean> {
    const live = await this.#reread(known);
    const before = contentOf(live, this.#desired);
    const { merged, additions } = merge(before, contentOf(this.#desired, this.#desired), await this.#ownershipOf(live));
    const patchWithout = (removed: readonly Addition[]): JsonPatch => {
      const paths = removed.map(({ path }) => path);
      return patchBetween(before, omit(merged, paths));
    };
    const invalid = await findInvalidAdditions(additions, (removed) =>
      this.#context.client.jsonPatch(live.metadata, patchWithout(removed), DRY_RUN).then(
        () => undefined,
        (error: unknown) => (isRejection(error) ? error : Promise.reject(error)),
      ),
    );
    if (!invalid) return false;
    await this.#patchLatest(live, (latest) => {
      if (jsonEqual(contentOf(latest, this.#desired), before)) return patchWithout(invalid);
      throw new StaleReadError(live, 'changed while it was being repaired');
    });
    return true;
  }

  /** If an object has no `managedFields`, a dry run of an empty apply makes the server compute them. */
  async #ownershipOf(live: KubeObject): Promise<FieldOwnership> {
    const { client, program } = this.#context;
    const { namespace, name, uid, managedFields } = live.metadata;
    const tracked = managedFields ? live : await client.apply({ metadata: { namespace, name, uid } }, DRY_RUN);
    return FieldOwnership.of(tracked, program);
  }

  /** Sends a conditional patch, and computes it again after a conflict, such as a status write by the child's controller. */
  #patchLatest(known: KubeObject, patchOf: (latest: KubeObject) => JsonPatch): Promise<KubeObject> {
    const write = async (attempt: number): Promise<KubeObject> => {
      const latest = attempt === 1 ? known : await this.#reread(known);
      const patch = patchOf(latest);
      const options = { fieldManager: REPAIR_MANAGER, resourceVersion: latest.metadata.resourceVersion };
      return patch.length === 0 ? latest : await this.#context.client.jsonPatch(latest.metadata, patch, options);
    };
    return retryOnConflict(write, {
      retriable: (error) => isVersionConflict(error) && !(error instanceof StaleReadError),
    });
  }

  async #reread(known: StoredObject): Promise<KubeObject> {
    const live = await this.#context.client.get(known.metadata);
    if (live && live.metadata.uid === known.metadata.uid && controllerOf(live)?.uid === controllerOf(known)?.uid)
      return live;
    throw new StaleReadError(known, 'was deleted or changed its owner');
  }
}
