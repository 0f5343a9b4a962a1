import type { Condition, Kind, ObjectMeta, WrittenAs } from '@keelson/kube';
import type { ZodSchema } from './zod.js';

/** What all versions of a kind share. */
export interface KindNames {
  readonly group: string;
  readonly kind: string;
  /** It is in every URL and role for good, so it is never guessed. */
  readonly plural: string;
  /** Default: `Namespaced`. */
  readonly scope?: 'Namespaced' | 'Cluster';
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
}

/** A column of `kubectl get`. */
export interface PrinterColumn {
  readonly name: string;
  readonly jsonPath: string;
  /** Default: that of the field, for a plain path into `spec` or `status`. */
  readonly type?: 'string' | 'integer' | 'number' | 'boolean' | 'date';
  readonly description?: string;
  /** Above 0, the column shows only with `-o wide`. */
  readonly priority?: number;
}

/** The schemas and options of one version of a kind. */
export interface VersionDeclaration {
  readonly spec: ZodSchema<object>;
  /** Your fields of status, beside `observedGeneration` and `conditions`. `false` for a kind without status. */
  readonly status?: ZodSchema<object> | false;
  /** Default: `knative`. */
  readonly conditions?: 'knative' | 'metav1' | false;
  readonly description?: string;
  /** They come before Ready, Reason and Age, and replace one of the same name. */
  readonly columns?: readonly PrinterColumn[];
  /** The warning that clients of this version get. */
  readonly deprecated?: string;
  /** Default: true. */
  readonly served?: boolean;
}

type KnativeCondition = Omit<Condition, 'observedGeneration'>;

interface Metav1Condition extends Required<Omit<KnativeCondition, 'severity'>> {
  observedGeneration?: number;
}

type Side = 'input' | 'output';
type Flat<T> = { [K in keyof T]: T[K] };

type ConditionsOf<V> = V extends { conditions: false }
  ? unknown
  : { conditions?: (V extends { conditions: 'metav1' } ? Metav1Condition : KnativeCondition)[] };

type OwnStatus<V, S extends Side> = V extends { status: infer Z extends ZodSchema } ? Z['_zod'][S] : unknown;

type StatusOf<V, S extends Side> = V extends { status: false }
  ? unknown
  : { status?: Flat<OwnStatus<V, S> & { observedGeneration?: number } & ConditionsOf<V>> };

type WrittenSpec<Spec> = Record<never, never> extends Spec ? { spec?: Spec } : { spec: Spec };

/** An object of a declared kind as it is read, with its defaults. A `Draft` of it may leave them out. */
export type CustomObject<V extends VersionDeclaration, ApiVersion extends string, Name extends string> = {
  apiVersion: ApiVersion;
  kind: Name;
  metadata: ObjectMeta;
  spec: V['spec']['_zod']['output'];
} & StatusOf<V, 'output'> &
  WrittenAs<WrittenSpec<V['spec']['_zod']['input']> & StatusOf<V, 'input'>>;

/** The type of a kind's objects: `type Site = ObjectOf<typeof Site>`. */
export type ObjectOf<K extends Kind> = K extends Kind<infer T> ? T : never;
