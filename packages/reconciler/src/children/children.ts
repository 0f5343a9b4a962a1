import type { Draft, Frozen, KubeObject, ObjectKey } from '@keelson/kube';

/** Options for writing a child. */
export interface ChildOptions<T> {
  /**
   * Decides whether to take over an object that has the child's name and is not this owner's, such as one that a Helm chart
   * or an earlier operator made. Check that it is meant for this owner: whoever names the owner chooses the object.
   */
  adopt?(this: void, found: Frozen<T>): boolean;
}

/** The objects of one kind that the reconciled object controls. Any change of one runs its owner again. */
export interface Children<T extends KubeObject> {
  /**
   * Creates the child or repairs it, by server-side apply, and returns it. It sends nothing when nothing differs, and
   * throws if the name is taken by an object that is not this owner's. The namespace is the owner's by default.
   *
   * It never overwrites a child that `list()` did not show. It then throws a conflict, and the next run sees the child.
   */
  apply(child: Draft<T>, options?: ChildOptions<T>): Promise<Frozen<T>>;
  /** Creates the child if there is none, and returns the one that is stored. What that holds is never changed. */
  createOnce(child: Draft<T>, options?: ChildOptions<T>): Promise<Frozen<T>>;
  /**
   * Applies each of these. When the run has succeeded, this controller's children of this kind and owner that the run did
   * not apply are deleted.
   */
  set(children: readonly Draft<T>[], options?: ChildOptions<T>): Promise<Frozen<T>[]>;
  /** Deletes a child that is no longer wanted. It sends nothing if this owner has no such child. */
  delete(child: ObjectKey): Promise<void>;
  /** The children as the cache has them, with those that were this owner's and have lost their ownerReference. */
  list(): Frozen<T>[];
  /** False while the cluster does not serve an `optional` kind. The owner runs again when that changes. */
  isServed(): boolean;
}
