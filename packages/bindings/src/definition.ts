import type { Frozen, KubeObject } from '@keelson/kube';
import type { ControllerFactory } from '@keelson/reconciler';
import type { Problem } from '@keelson/webhook';
import type { Projection } from './bind/index.js';
import type { Right } from './policy/right.js';
import type { SubjectSpec } from './subject/subject.js';

/** What every binding kind has. Its CRD also needs `status.conditions`. */
export interface BindingObject extends KubeObject {
  spec: { subject: SubjectSpec };
}

/** All that sets one binding kind apart from the others. */
export interface BindingDefinition<T extends BindingObject> {
  /** What a valid binding adds to each of its subjects. It must depend on the binding alone. */
  project(this: void, binding: Frozen<T>): Projection;
  /** Checks the kind's own fields. The subject is checked for every kind. */
  validate?(this: void, binding: Frozen<T>): readonly Problem[];
  /** What the author of a valid binding must be allowed, besides patching its subject and reading projected Secrets. */
  rights?(this: void, binding: Frozen<T>): readonly Right[];
  /** The MutatingWebhookConfigurations of other controllers of this kind. While one exists, the kind is off. */
  readonly upstreamWebhooks?: readonly string[];
  /** The kind's generated shell. Default: `reconcilerFor(kind)`. */
  readonly controller?: ControllerFactory<T>;
  /** The name for `--disable-controllers`. Default: the kind in lower case. */
  readonly name?: string;
}
