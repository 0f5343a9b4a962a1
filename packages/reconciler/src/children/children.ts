import type { ClientWith, SharedInformer } from '@keelson/injection';
import {
  controllerOf,
  formatKey,
  isConflict,
  isInvalid,
  KeelsonError,
  resourceName,
  type Draft,
  type Frozen,
  type Kind,
  type KubeObject,
  type ObjectKey,
} from '@keelson/kube';
import type { Secret } from '@keelson/kube/kinds';
import type { Lister } from '@keelson/tracker';
import { PermanentError } from '../controller/outcome.js';
import { PROGRAM_LABEL } from '../program-label.js';
import { digest, digestOfFields, holds, withoutEmptied } from './drift.js';

/** The objects of one kind that the reconciled object controls. Any change of one runs its owner again. */
export interface Children<T extends KubeObject> {
  /**
   * Creates the child or repairs it, by server-side apply, and returns it. It sends nothing when nothing differs, and
   * throws if the name is taken by an object that is not this owner's. The namespace is the owner's by default.
   */
  apply(child: Draft<T>): Promise<Frozen<T>>;
  /** Applies each of these, and then deletes this controller's other children of this kind and owner. */
  set(children: readonly Draft<T>[]): Promise<Frozen<T>[]>;
  /** The children as the cache has them. */
  list(): Frozen<T>[];
}

/** `v1 <controller> <digest of the applied fields' names>`. */
const RECORD = 'keelson.dev/child';
/** No object has this version, so an apply that carries it can only create. */
const NO_VERSION = '1';

export function ownerIndex(child: Frozen<KubeObject>): string[] {
  const owner = controllerOf(child);
  return owner ? [`${owner.uid} ${child.metadata.annotations?.[RECORD]?.split(' ')[1]}`] : [];
}

/** What is known of how the server rewrites the children of one kind. */
export class Brood {
  /** By UID, for children that are stored otherwise than sent: a quantity made canonical, a sidecar injected. */
  readonly rewritten = new Map<string | undefined, string>();

  constructor(cache: SharedInformer<KubeObject>) {
    cache.changes.subscribe(({ type, old }) => type === 'deleted' && this.rewritten.delete(old.metadata.uid));
  }
}

export interface Family {
  readonly kind: Kind;
  readonly owner: Frozen<KubeObject> | undefined;
  readonly blocksOwner: boolean;
  readonly program: string;
  readonly controller: string;
  readonly brood: Brood;
  readonly lister: Lister<KubeObject, 'owner'>;
  readonly client: ClientWith<KubeObject, 'get' | 'apply' | 'delete'>;
}

/** Tells one pair of wanted and stored content from another. Status and bookkeeping change by themselves. */
function outcomeOf(wanted: KubeObject, stored: Frozen<KubeObject>): string {
  const { labels, annotations } = stored.metadata;
  const { [RECORD]: _record, ...wantedAnnotations } = wanted.metadata.annotations ?? {};
  const kept = [holds(labels, wanted.metadata.labels), holds(annotations, wantedAnnotations), controllerOf(stored)];
  return digest([wanted, kept, { ...stored, metadata: undefined, status: undefined }]);
}

/** The server turns `stringData` into `data`, and apply cannot own a field that is never stored. */
function withoutStringData(secret: Draft<Secret>): Draft<Secret> {
  const { stringData = {}, ...rest } = secret;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text).toString('base64')] as const);
  return { ...rest, data: { ...rest.data, ...Object.fromEntries(encoded) } };
}

export class OwnedChildren implements Children<KubeObject> {
  readonly #family: Family;

  constructor(family: Family) {
    this.#family = family;
  }

  async apply(child: Draft<KubeObject>): Promise<Frozen<KubeObject>> {
    const { lister, brood } = this.#family;
    const wanted = this.#complete(child);
    const cached = lister.get(wanted.metadata);
    if (cached) {
      this.#assertOurs(cached);
      // One that is on its way out is made anew when it has gone, which runs the owner again.
      if (cached.metadata.deletionTimestamp || this.#isSettled(cached, wanted)) return cached;
    }
    const stored = await (cached ? this.#repair(wanted, cached) : this.#create(wanted));
    if (this.#matches(stored, wanted)) brood.rewritten.delete(stored.metadata.uid);
    else brood.rewritten.set(stored.metadata.uid, outcomeOf(wanted, stored));
    return stored;
  }

  async set(children: readonly Draft<KubeObject>[]): Promise<Frozen<KubeObject>[]> {
    const { kind, client } = this.#family;
    const keys = children.map((child) => formatKey(this.#keyOf(child)));
    const wanted = new Set(keys);
    if (wanted.size < keys.length) {
      const twice = keys.find((key, at) => keys.indexOf(key) !== at);
      throw new PermanentError(`The children include ${kind.kind} ${twice} twice. Give each its own name.`);
    }
    const applied: Frozen<KubeObject>[] = [];
    const failures: unknown[] = [];
    for (const child of children) {
      await this.apply(child).then(
        (stored) => applied.push(stored),
        (error: unknown) => failures.push(error),
      );
    }
    // An old child may be what stands in for the new one that could not be made.
    if (failures.length > 0) throw failures[0];
    for (const { metadata } of this.list()) {
      if (wanted.has(formatKey(metadata)) || metadata.deletionTimestamp) continue;
      await client.delete(metadata, { preconditions: { uid: metadata.uid } });
    }
    return applied;
  }

  list(): Frozen<KubeObject>[] {
    return this.#family.lister.byIndex('owner', `${this.#owner.metadata.uid} ${this.#family.controller}`);
  }

  get #owner(): Frozen<KubeObject> {
    if (this.#family.owner) return this.#family.owner;
    throw new PermanentError(`children(${this.#family.kind.kind}) needs an owner, and this run reconciles no object.`);
  }

  #keyOf({ metadata }: Draft<KubeObject>): ObjectKey {
    const { kind } = this.#family;
    const home = this.#owner.metadata.namespace;
    const namespace = kind.namespaced ? (metadata.namespace ?? home) : undefined;
    if (!metadata.name) {
      throw new PermanentError(
        `A child ${kind.kind} needs a name. Derive it from the owner's, so that reruns find it.`,
      );
    }
    if (home && namespace !== home) {
      throw new PermanentError(
        `${kind.kind} ${formatKey({ namespace, name: metadata.name })} cannot be a child of an object in namespace ` +
          `"${home}": Kubernetes has no owners across namespaces. Use a client, and clean up in finalize.`,
      );
    }
    if (kind.namespaced && !namespace) {
      throw new PermanentError(`The child ${kind.kind} ${metadata.name} needs a namespace, since its owner has none.`);
    }
    return { namespace, name: metadata.name };
  }

  #complete(draft: Draft<KubeObject>): KubeObject {
    const { kind, program, controller, blocksOwner } = this.#family;
    const child = resourceName(kind) === 'secrets' ? withoutStringData(draft as Draft<Secret>) : draft;
    const { labels, annotations, finalizers } = child.metadata;
    const { apiVersion, kind: ownerKind, metadata: owner } = this.#owner;
    const wanted = {
      ...child,
      ...(kind.status?.subresource && { status: undefined }),
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata: {
        ...this.#keyOf(child),
        labels: { ...labels, [PROGRAM_LABEL]: program },
        annotations: { ...annotations, [RECORD]: '' },
        finalizers: finalizers && [...finalizers],
        ownerReferences: [
          {
            apiVersion,
            kind: ownerKind,
            name: owner.name,
            uid: owner.uid ?? '',
            controller: true,
            ...(blocksOwner && { blockOwnerDeletion: true }),
          },
        ],
      },
    };
    wanted.metadata.annotations[RECORD] = `v1 ${controller} ${digestOfFields(wanted)}`;
    return wanted;
  }

  /** Others may add owners and finalizers, so those two lists are not compared whole. */
  #matches(stored: Frozen<KubeObject>, wanted: KubeObject): boolean {
    const { labels, annotations, finalizers = [] } = wanted.metadata;
    return (
      holds(stored, { ...wanted, metadata: { labels, annotations } }) &&
      finalizers.every((finalizer) => stored.metadata.finalizers?.includes(finalizer)) &&
      (!this.#family.blocksOwner || !!controllerOf(stored)?.blockOwnerDeletion)
    );
  }

  #isSettled(cached: Frozen<KubeObject>, wanted: KubeObject): boolean {
    if (this.#matches(cached, wanted)) return true;
    const known = this.#family.brood.rewritten.get(cached.metadata.uid);
    return known !== undefined && known === outcomeOf(wanted, cached);
  }

  /** The cache holds only labelled objects, so the name may be taken all the same. */
  async #create(wanted: KubeObject): Promise<KubeObject> {
    try {
      return await this.#send(wanted, { resourceVersion: NO_VERSION });
    } catch (error) {
      const live = isConflict(error) && (await this.#family.client.get(wanted.metadata));
      if (!live) throw error;
      this.#assertOurs(live);
      return await this.#repair(wanted, live);
    }
  }

  /** The server refuses an apply that empties a struct of a custom object, but lets one drop it and the next add it. */
  async #repair(wanted: KubeObject, stored: Frozen<KubeObject>): Promise<KubeObject> {
    const { uid } = stored.metadata;
    try {
      return await this.#send(wanted, { uid });
    } catch (error) {
      const { metadata, ...content } = wanted;
      const without = withoutEmptied(content, stored);
      if (!isInvalid(error) || without === content) throw error;
      // With another record it does not pass for finished, should the second apply never come.
      const annotations = { ...metadata.annotations, [RECORD]: `v1 ${this.#family.controller} unfinished` };
      await this.#send({ ...without, metadata: { ...metadata, annotations } }, { uid }).catch(() =>
        Promise.reject(error),
      );
      return await this.#send(wanted, { uid });
    }
  }

  #send(wanted: KubeObject, precondition: { uid?: string; resourceVersion?: string }): Promise<KubeObject> {
    return this.#family.client.apply({ ...wanted, metadata: { ...wanted.metadata, ...precondition } }, { force: true });
  }

  #assertOurs(child: Frozen<KubeObject>): void {
    const owner = controllerOf(child);
    if (owner && owner.uid === this.#owner.metadata.uid) return;
    const namesake = owner?.kind === this.#owner.kind && owner.name === this.#owner.metadata.name;
    const whose = owner ? `belongs to ${namesake ? 'an earlier ' : ''}${owner.kind} ${owner.name}` : 'has no owner';
    throw new KeelsonError(
      `${child.kind} ${formatKey(child.metadata)} already exists and ${whose}. Delete it, or choose another name.`,
    );
  }
}
