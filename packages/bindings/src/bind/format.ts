// The stored format, which docs/binding-record.md describes.
import { z } from 'zod';
import { isJsonPath } from './jsonpath.js';

export const formatVersion = 1;

const entrySchema = z.tuple([
  z.enum(['volume', 'mount', 'env', 'root', 'sidecar', 'annotation']),
  z.string(),
  z.string(),
  z.string().optional(),
]);

/** Type, key, digest, and for what is inside a container, that container's key. */
export type RecordEntry = Readonly<z.infer<typeof entrySchema>>;

export const recordSchema = z.object({
  version: z.literal(formatVersion),
  workload: z.union([
    z.object({ kind: z.string(), name: z.string() }),
    z.object({ kind: z.string(), generateName: z.string() }),
  ]),
  containers: z.array(z.string()),
  bindings: z.record(z.string(), z.array(entrySchema.readonly())),
});

export type BindingRecord = z.infer<typeof recordSchema>;

const path = z.union([z.array(z.union([z.string(), z.number()])).readonly(), z.string().refine(isJsonPath)]);
const field = z.array(z.string()).min(1);

export const ledgerSchema = recordSchema.extend({
  revisions: z
    .record(
      z.string(),
      z
        .object({
          uid: z.string(),
          generation: z.number(),
          resourceVersion: z.string(),
          workloadUid: z.string(),
          admittedAt: z.string(),
        })
        .partial(),
    )
    .optional(),
  blanks: z.record(z.string(), z.union([z.null(), z.tuple([]), z.strictObject({})])).optional(),
  shape: z
    .object({
      annotations: field,
      volumes: field,
      containers: z.array(
        z.object({ path, name: field.optional(), env: field, volumeMounts: field, init: z.boolean().optional() }),
      ),
      sidecars: field.optional(),
      nativeSidecars: field.optional(),
      keepsRestartPolicy: z.boolean().optional(),
    })
    .optional(),
});

export type Ledger = z.infer<typeof ledgerSchema>;

/** Names the place that an entry takes. Variables share one name space, whatever their type. */
export function placeOf(entry: RecordEntry): string {
  return placeName(entry[0] === 'root' ? 'env' : entry[0], entry[3] ?? '', entry[1]);
}

export function placeName(type: Exclude<RecordEntry[0], 'root'>, container: string, key: string): string {
  return `${type}\n${container}\n${key}`;
}

/** What messages call each type of entry. */
export const NOUNS: Record<RecordEntry[0], string> = {
  volume: 'volume',
  mount: 'mount',
  env: 'variable',
  root: 'variable',
  sidecar: 'container',
  annotation: 'annotation',
};
