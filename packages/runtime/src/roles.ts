import type { Permission } from '@keelson/injection';
import { KeelsonError, resourceName, type Kind } from '@keelson/kube';

/** Declares that the program also gets the rules of every ClusterRole that has these labels. */
export class AggregatedRole {
  readonly labels: Readonly<Record<string, string>>;

  constructor(labels: Readonly<Record<string, string>>) {
    if (Object.keys(labels).length === 0) {
      throw new KeelsonError('An AggregatedRole without labels would match every ClusterRole. Give it a label.');
    }
    this.labels = labels;
  }
}

/** Declares permissions that only some installations want. They are written beside the manifests, and not applied. */
export class OptionalGrant {
  readonly name: string;
  /** What the grant makes possible, for whoever decides on it. */
  readonly description: string;
  readonly permissions: readonly Permission[];

  constructor(name: string, description: string, permissions: readonly Permission[]) {
    if (!/^[a-z\d]+(-[a-z\d]+)*$/.test(name)) {
      throw new KeelsonError(`"${name}" cannot name a grant and its file. Use lower-case letters, digits and dashes.`);
    }
    this.name = name;
    this.description = description;
    this.permissions = permissions;
  }
}

/**
 * Declares what Kubernetes' own `view`, `edit` and `admin` roles may do with one of the program's kinds. Give `edit` only
 * if an object's author can make the program do nothing that the author may not do.
 */
export class UserAccess {
  /** The name of the kind's CustomResourceDefinition. */
  readonly resource: string;
  readonly level: 'none' | 'view' | 'edit';

  constructor(kind: Kind, level: UserAccess['level']) {
    if (level === 'edit' && !kind.namespaced) {
      throw new KeelsonError(
        `${kind.kind} is cluster-scoped, so the editors of a namespace cannot be given it. Use "view".`,
      );
    }
    this.resource = resourceName(kind);
    this.level = level;
  }
}
