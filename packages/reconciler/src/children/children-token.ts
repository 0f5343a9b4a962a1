import {
  client,
  clients,
  cluster,
  currentRun,
  informer,
  permissionsFor,
  settings,
  sharedToken,
  token,
  type Resource,
  type ResourceScope,
  type Token,
} from '@keelson/injection';
import { resourceName, type Kind, type KubeObject } from '@keelson/kube';
import { lister } from '@keelson/tracker';
import { PermanentError } from '../controller/outcome.js';
import { ActiveRun } from '../controller/run.js';
import { ofThisProgram } from '../program-label.js';
import type { Children } from './children.js';
import { controlledKindOf } from './orphans.js';
import { OwnedChildren } from './owned-children.js';
import type { AppliedChildren, ChildrenContext, RunChildren } from './context.js';
import { ownerIndex } from './annotations.js';

export interface ChildrenOptions extends Pick<ResourceScope, 'cluster'> {
  /**
   * The owner's kind. Sets `blockOwnerDeletion`, so that a foreground deletion of the owner waits for these children,
   * and declares the permission on the owner's finalizers that some clusters demand for that.
   */
  readonly blockDeletionOf?: Resource;
  /** The kind's CRD need not be installed. Ask `isServed()` before you apply a child. */
  readonly optional?: boolean;
  /** With `false` the roles allow only the watch. Put `get`, `create`, `patch` and `delete` in an `OptionalGrant`. */
  readonly grantWrites?: boolean;
  /**
   * Replaces a child when only immutable fields keep it from being changed. With `orphan` what it owns stays, as the Pods
   * of a StatefulSet should. With `cascade` that is deleted too. By default the run fails, and its condition names the field.
   */
  readonly replace?: 'orphan' | 'cascade';
}

const noClient: Token<ChildrenContext['dependents']> = token('', { value: undefined });

/**
 * Makes and repairs the objects of a kind that the reconciled object owns. Only those are watched.
 *
 * @example
 * ```ts
 * // With `inject: { maps: children(ConfigMap) }`:
 * await maps.apply({ metadata: { name: 'settings' }, data: { mode: 'on' } });
 * ```
 */
export function children<T extends KubeObject>(kind: Kind<T>, options?: ChildrenOptions): Token<Children<T>>;
export function children(
  kind: Kind,
  { cluster: where, blockDeletionOf, optional, grantWrites = true, replace }: ChildrenOptions = {},
): Token<Children<KubeObject>> {
  const name = `children(${resourceName(kind)}${where ? ` of ${where.name}` : ''})`;
  const watch = { selector: ofThisProgram, cluster: where, keepManagedFields: true, optional };
  const results = sharedToken('', [name, kind.version, where, !!optional], {
    inject: { cache: informer(kind, watch) },
    create: ({ cache }) => {
      const byUid: AppliedChildren = new Map();
      cache.changes.subscribe(({ type, old }) => type === 'deleted' && byUid.delete(old.metadata.uid));
      return byUid;
    },
  });
  const orphans = replace === 'orphan' && controlledKindOf(kind);
  const ofRun = sharedToken('', [name, where, 'of a run'], {
    scope: 'run',
    create: (): RunChildren => ({ applied: new Map() }),
  });
  return sharedToken(
    name,
    [kind.version, where, !!optional, grantWrites, replace, blockDeletionOf && resourceName(blockDeletionOf)],
    {
      scope: 'run',
      inject: {
        results,
        ofRun,
        settings,
        run: currentRun,
        lister: lister(kind, { ...watch, indexes: { owner: ownerIndex } }),
        clientOf: clients(grantWrites ? [kind] : [], {
          verbs: ['get', 'create', 'apply', 'patch', 'delete'],
          cluster: where,
        }),
        dependents: orphans ? client(orphans, { verbs: ['list', 'patch'], cluster: where }) : noClient,
        home: where ?? cluster,
      },
      declares:
        blockDeletionOf && permissionsFor(blockDeletionOf, ['update'], { cluster: where, subresource: 'finalizers' }),
      create: ({ run, home, clientOf, settings: { program }, ...given }) => {
        const active = run instanceof ActiveRun ? run : undefined;
        // In another cluster, the garbage collector would not find the owner, and would delete each child at once.
        if (active?.object && active.cluster !== home) {
          throw new PermanentError(
            `${name} is in another cluster than its owner, and Kubernetes has no owners across clusters. Give it the "cluster" that the controller watches, or use a client and clean up in finalize.`,
          );
        }
        const blockOwnerDeletion = !!blockDeletionOf;
        return new OwnedChildren({
          ...given,
          client: clientOf(kind),
          blockOwnerDeletion,
          optional,
          replace,
          kind,
          run: active,
          program,
          cluster: home,
        });
      },
    },
  );
}
