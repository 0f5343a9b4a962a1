import {
  controllerOf,
  formatKey,
  isVersionConflict,
  KeelsonError,
  type Draft,
  KindNotServedError,
  type KubeObject,
  type ObjectKey,
} from '@keelson/kube';
import { PermanentError, StaleReadError } from '../controller/outcome.js';
import type { ChildrenContext, StoredObject } from './context.js';
import { ChildWriter } from './child-writer.js';
import type { ChildOptions, Children } from './children.js';
import { isControlledBy, isListed, isUnclaimed, mayAdopt, ownerIndexValue, type ChildOwner } from './annotations.js';
import { ImmutableFieldError } from './immutable.js';
import { deleteAndKeepDependents } from './orphans.js';
import { keyOf, desiredChild } from './desired.js';

type Options = ChildOptions<KubeObject>;

/** Authors may pass a listed child to `apply`, and the server rejects an apply that has `managedFields`. */
function withoutManagedFields(child: StoredObject): StoredObject {
  const { managedFields: _dropped, ...metadata } = child.metadata;
  return Object.freeze({ ...child, metadata: Object.freeze(metadata) });
}

/** Decides which objects a run may write and delete as its children. */
export class OwnedChildren implements Children<KubeObject> {
  readonly #context: ChildrenContext;

  constructor(context: ChildrenContext) {
    this.#context = context;
  }

  async apply(child: Draft<KubeObject>, options: Options = {}): Promise<StoredObject> {
    const { kind, lister, ofRun } = this.#context;
    const desired = this.#desired(child);
    const writer = new ChildWriter(this.#context, desired);
    const key = formatKey(desired.metadata);
    const written = ofRun.applied.get(key);
    ofRun.applied.set(key, written);
    const known = lister.get(desired.metadata);
    let stored: StoredObject;
    if (written?.apiVersion === kind.apiVersion) {
      stored = writer.isUpToDate(written) ? written : await this.#updateOrReplace(writer, written);
    } else if (known) {
      this.#assertOwnedOrAdoptable(known, options);
      // A terminating child is left alone. Its deletion enqueues the owner, and that run creates it again.
      if (known.metadata.deletionTimestamp || writer.isUpToDate(known)) return withoutManagedFields(known);
      stored = await this.#updateOrReplace(writer, await this.#prepareUpdate(writer, known));
    } else {
      stored = await this.#create(writer, desired, options, async (live) => {
        if (writer.isUpToDate(live)) return live;
        if (!isListed(live, this.#parent)) await this.#reclaim(writer, live);
        throw new StaleReadError(live, 'exists, and was not in the cache');
      });
    }
    ofRun.applied.set(key, stored);
    return stored;
  }

  async createOnce(child: Draft<KubeObject>, options: Options = {}): Promise<StoredObject> {
    const { lister, ofRun } = this.#context;
    const desired = this.#desired(child);
    const writer = new ChildWriter(this.#context, desired);
    const key = formatKey(desired.metadata);
    const keep = async (found: StoredObject): Promise<StoredObject> => {
      const isWhole = isListed(found, this.#parent) && isControlledBy(found, this.#parent.owner);
      return withoutManagedFields(isWhole ? found : await this.#reclaim(writer, found));
    };
    ofRun.applied.set(key, ofRun.applied.get(key));
    const known = lister.get(desired.metadata);
    if (!known) return await this.#create(writer, desired, options, keep);
    this.#assertOwnedOrAdoptable(known, options);
    return await keep(known);
  }

  async set(children: readonly Draft<KubeObject>[], options: Options = {}): Promise<StoredObject[]> {
    const { run, ofRun } = this.#context;
    try {
      const applied = await this.#applyAll(children, options);
      run?.assertActive();
      ofRun.pruning ??= 'requested';
      this.#deferCleanUp();
      return applied;
    } catch (error) {
      // Nothing is deleted, because an old child may still do the job of the one that could not be applied.
      ofRun.pruning = 'cancelled';
      throw error;
    }
  }

  async delete({ namespace, name }: ObjectKey): Promise<void> {
    const { kind, lister } = this.#context;
    const child = lister.get(keyOf(kind, this.#parent.owner, { metadata: { namespace, name } }));
    if (child && isListed(child, this.#parent) && !child.metadata.deletionTimestamp) await this.#delete(child);
  }

  isServed(): boolean {
    return this.#context.lister.isServed();
  }

  list(): StoredObject[] {
    const children = this.#cached();
    this.#context.ofRun.listed ??= new Set(children.map(({ metadata }) => metadata.uid));
    if (children.some((child) => !controllerOf(child))) this.#deferCleanUp();
    return children.map(withoutManagedFields);
  }

  get #parent(): ChildOwner {
    const { kind, run, program } = this.#context;
    if (run?.object) return { owner: run.object, program, controller: run.dependant.name };
    throw new PermanentError(`children(${kind.kind}) needs an owner, and this run reconciles no object.`);
  }

  #desired(draft: Draft<KubeObject>): KubeObject {
    return desiredChild(this.#context.kind, this.#parent, draft, this.#context.blockOwnerDeletion);
  }

  #cached(): StoredObject[] {
    const parent = this.#parent;
    return this.#context.lister.byIndex('owner', ownerIndexValue(parent)).filter((child) => isListed(child, parent));
  }

  async #applyAll(children: readonly Draft<KubeObject>[], options: Options): Promise<StoredObject[]> {
    const { kind } = this.#context;
    const { owner } = this.#parent;
    const keys = children.map((child) => formatKey(keyOf(kind, owner, child)));
    if (new Set(keys).size < keys.length) {
      const twice = keys.find((key, at) => keys.indexOf(key) !== at);
      throw new PermanentError(`The children include ${kind.kind} ${twice} twice. Give each its own name.`);
    }
    const applied: StoredObject[] = [];
    const failures: unknown[] = [];
    for (const child of children) {
      await this.apply(child, options).then(
        (stored) => applied.push(stored),
        (error: unknown) => failures.push(error),
      );
    }
    if (failures.length > 0) throw failures[0];
    return applied;
  }

  /** The name may be taken although the cache lacks it: the cache can lag, and holds only objects with our label. */
  async #create(
    writer: ChildWriter,
    desired: KubeObject,
    options: Options,
    ifExists: (live: StoredObject) => Promise<StoredObject>,
  ): Promise<StoredObject> {
    const { kind, client, optional } = this.#context;
    if (optional && !this.isServed()) throw new PermanentError(new KindNotServedError(kind).message);
    try {
      return await writer.create();
    } catch (error) {
      const live = isVersionConflict(error) && (await client.get(desired.metadata));
      if (!live) throw error;
      this.#assertOwnedOrAdoptable(live, options);
      return await ifExists(live);
    }
  }

  /** A child that `list()` did not return is never overwritten: the run may have generated a new password in its absence. */
  async #prepareUpdate(writer: ChildWriter, cached: StoredObject): Promise<StoredObject> {
    const parent = this.#parent;
    if (!isListed(cached, parent)) {
      await this.#reclaim(writer, cached);
      throw new StaleReadError(cached, 'was not listed as a child, and now is');
    }
    this.#assertWasListed(cached);
    return isControlledBy(cached, parent.owner) ? cached : await this.#reclaim(writer, cached);
  }

  /** While the old child is still terminating, that is what is returned. */
  async #updateOrReplace(writer: ChildWriter, child: StoredObject): Promise<StoredObject> {
    const { client, replace } = this.#context;
    try {
      return await writer.update(child);
    } catch (error) {
      if (!replace || !(error instanceof ImmutableFieldError)) throw error;
    }
    await writer.assertCreatable();
    await this.#assertOwnerExists();
    const { uid, resourceVersion } = child.metadata;
    if (replace === 'orphan') await deleteAndKeepDependents(this.#context, child, this.#parent.owner);
    else await client.delete(child.metadata, { preconditions: { uid, resourceVersion } });
    const left = await client.get(child.metadata);
    return left && left.metadata.uid === uid ? left : await writer.create();
  }

  async #reclaim(writer: ChildWriter, child: StoredObject): Promise<StoredObject> {
    if (!isControlledBy(child, this.#parent.owner)) await this.#assertOwnerExists();
    return await writer.reclaim(child, this.#parent.controller);
  }

  /** When the run has succeeded, deletes the children that it did not apply. Without a `set`, adopts those with no owner. */
  #deferCleanUp(): void {
    const { run, ofRun } = this.#context;
    if (ofRun.cleanUpDeferred || !run?.term) return;
    ofRun.cleanUpDeferred = true;
    run.defer(async () => {
      ofRun.cleanUpDeferred = false;
      for (const child of this.#cached()) {
        if (ofRun.applied.has(formatKey(child.metadata)) || child.metadata.deletionTimestamp) continue;
        if (ofRun.pruning === 'requested') await this.#delete(child);
        else if (!controllerOf(child)) await this.#adopt(child);
      }
    });
  }

  async #adopt(orphan: StoredObject): Promise<void> {
    const { namespace, name } = orphan.metadata;
    const desired = this.#desired({ metadata: { namespace, name } });
    this.#context.ofRun.applied.set(
      formatKey(orphan.metadata),
      await this.#reclaim(new ChildWriter(this.#context, desired), orphan),
    );
  }

  async #delete(child: StoredObject): Promise<void> {
    const { uid, resourceVersion } = child.metadata;
    // The run may have applied exactly what it listed, so a child that appeared since then must not be deleted.
    this.#assertWasListed(child);
    const isOrphan = !controllerOf(child);
    if (isOrphan) await this.#assertOwnerExists();
    await this.#context.client.delete(child.metadata, { preconditions: { uid, ...(isOrphan && { resourceVersion }) } });
  }

  #assertWasListed(child: StoredObject): void {
    if (this.#context.ofRun.listed?.has(child.metadata.uid) !== false) return;
    throw new StaleReadError(child, 'appeared after the run had listed its children');
  }

  /**
   * The cache may still hold an owner that was deleted with `--cascade=orphan`. If that owner adopted its orphans, the
   * garbage collector would delete them. The check is a list, because a program that watches a kind may lack `get`.
   */
  #assertOwnerExists(): Promise<void> {
    const { cluster, run, ofRun } = this.#context;
    const { owner } = this.#parent;
    const { namespace, name, uid } = owner.metadata;
    return (ofRun.ownerCheck ??= cluster.discovery.find(owner).then(async (kind) => {
      const owners = cluster.client(kind, { signal: run?.signal, interceptor: run?.interceptor });
      const [live] = await owners.list({ namespace, fields: { 'metadata.name': name } });
      if (live?.metadata.uid !== uid || live?.metadata.deletionTimestamp)
        throw new StaleReadError(owner, 'has been deleted');
    }));
  }

  #assertOwnedOrAdoptable(child: StoredObject, { adopt }: Options): void {
    const parent = this.#parent;
    if (isControlledBy(child, parent.owner) || mayAdopt(child, parent)) return;
    if (isUnclaimed(child, parent) && adopt?.(child)) return;
    const other = controllerOf(child);
    const sameName = other?.kind === parent.owner.kind && other.name === parent.owner.metadata.name;
    const whose = other ? `belongs to ${sameName ? 'an earlier ' : ''}${other.kind} ${other.name}` : 'has no owner';
    throw new KeelsonError(
      `${child.kind} ${formatKey(child.metadata)} already exists and ${whose}. Delete it, or choose another name.`,
    );
  }
}
