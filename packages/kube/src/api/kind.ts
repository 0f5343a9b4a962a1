import type { KubeObject } from './object.js';

declare const objectType: unique symbol;

/** What a kind's schema lets the reconciler shell keep in `status`. */
export interface StatusShape {
  /** Whether status is written through `/status`. If not, it is part of the object and moves its generation. */
  readonly subresource: boolean;
  readonly observedGeneration?: boolean;
  /** Knative's conditions have a severity. Those of `metav1` have a generation, and need a reason and a message. */
  readonly conditions?: 'knative' | 'metav1';
}

export interface KindDefinition {
  /** Empty for the core group. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Absent when the kind has no status. */
  readonly status?: StatusShape;
  /** The CustomResourceDefinition, for `--local` and `keelson manifests`. */
  readonly crd?: KubeObject & { readonly spec: unknown };
  /** For a kind that is someone else's to serve: a CRD that `--local` creates where nobody does. No manifest has it. */
  readonly standIn?: KubeObject & { readonly spec: unknown };
}

/** Where the objects of one kind live on an API server, and their type. */
export interface Kind<T extends KubeObject = KubeObject> extends KindDefinition {
  readonly apiVersion: string;
  /** Never set: it carries T from declaration to use. */
  readonly [objectType]?: T;
}

/** Describes a kind that has no generated code, such as another project's custom resource. */
export function defineKind<T extends KubeObject>(definition: KindDefinition): Kind<T> {
  const { group, version } = definition;
  return Object.freeze({ ...definition, apiVersion: group ? `${group}/${version}` : version });
}

/** Splits `apps/v1` into its group and version. The core group's name is empty. */
export function parseApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: slash < 0 ? '' : apiVersion.slice(0, slash), version: apiVersion.slice(slash + 1) };
}

/** The name that kubectl and CRDs use: `deployments.apps`, `secrets`. */
export function resourceName({ group, plural }: Pick<KindDefinition, 'group' | 'plural'>): string {
  return group ? `${plural}.${group}` : plural;
}

export function isSecretKind({ group, plural }: Pick<KindDefinition, 'group' | 'plural'>): boolean {
  return group === '' && plural === 'secrets';
}
