// Schemas are read through the definitions that zod 4 publishes for libraries. `customKind` imports no zod, even
// for types, so it works with the author's copy, whatever its version.
import { isRecord } from '@keelson/kube';
import { refusal } from './props.js';

/** A schema of any copy of zod 4. */
export interface ZodSchema<Value = unknown> {
  readonly _zod: { readonly input: unknown; readonly output: Value };
}

export interface Check {
  readonly check: string;
  readonly format?: string;
  readonly pattern?: RegExp;
  readonly value?: number;
  readonly inclusive?: boolean;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly length?: number;
  readonly local?: boolean;
  readonly precision?: number | null;
  readonly protocol?: RegExp;
  readonly hostname?: RegExp;
  readonly normalize?: boolean;
  readonly fn?: unknown;
}

/** Which of the fields exist depends on `type`. */
interface Definition extends Partial<Check> {
  readonly type: string;
  readonly coerce?: boolean;
  readonly checks?: readonly { readonly _zod: { readonly def: Check } }[];
  readonly innerType: Node;
  readonly defaultValue: unknown;
  readonly entries: Readonly<Record<string, unknown>>;
  readonly values?: readonly unknown[];
  readonly element: Node;
  readonly shape: Readonly<Record<string, Node>>;
  readonly catchall?: Node;
  readonly keyType: Node;
  readonly valueType: Node;
  readonly options: readonly Node[];
  readonly discriminator?: string;
  readonly getter: () => Node;
}

export interface Node {
  readonly _zod: {
    readonly def: Definition;
    readonly optin?: string;
    readonly values?: ReadonlySet<unknown>;
    readonly pattern?: RegExp;
  };
  readonly '~standard': { validate(value: unknown): { readonly issues?: readonly { readonly message: string }[] } };
  readonly meta?: () => Record<string, unknown> | undefined;
}

export function nodeOf(schema: unknown, path: string): Node {
  if (isRecord(schema) && '_zod' in schema) return schema as unknown as Node;
  const isOld = isRecord(schema) && '_def' in schema;
  throw refusal(path, isOld ? 'is a schema of zod 3. Use zod 4.' : 'is not a zod schema. Use one, such as z.object().');
}

/** A format such as `z.email()` is its own first check. */
export function checksOf({ _zod: { def } }: Node): Check[] {
  const all = [...(def.check ? [def as Check] : []), ...(def.checks ?? []).map((check) => check._zod.def)];
  return all.filter(({ check }) => check !== 'meta' && check !== 'describe');
}

export function metaOf(node: Node, path: string): Record<string, unknown> {
  if (node.meta) return node.meta() ?? {};
  // The schemas of zod/mini have no methods, but recent copies of zod share one registry.
  const registry = (globalThis as { __zod_globalRegistry?: Pick<Map<Node, Record<string, unknown>>, 'get'> })
    .__zod_globalRegistry;
  if (!registry) throw refusal(path, 'comes from a zod/mini whose metadata cannot be read. Upgrade zod.');
  return registry.get(node) ?? {};
}

export function problemWith(node: Node, value: unknown): string | undefined {
  return node['~standard'].validate(value).issues?.[0]?.message;
}
