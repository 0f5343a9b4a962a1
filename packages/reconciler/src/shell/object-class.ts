import { ownValue, type Frozen, type KubeObject } from '@keelson/kube';

/** Which of several controllers of a kind an object is for, as Knative's Brokers and Ingresses say it. */
export interface ObjectClass {
  /** Such as `eventing.knative.dev/broker.class`. */
  readonly annotation: string;
  readonly name: string;
  /** Objects that name no class are of this one. */
  readonly isDefault?: boolean;
}

export function isOfClass({ metadata }: Frozen<KubeObject>, { annotation, name, isDefault }: ObjectClass): boolean {
  const named = ownValue(metadata.annotations, annotation);
  return named ? named === name : !!isDefault;
}
