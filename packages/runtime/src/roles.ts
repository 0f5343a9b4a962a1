import type { Permission } from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';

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
