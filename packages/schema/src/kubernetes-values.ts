import type { Wire } from '@keelson/kube/kinds';
import { z } from 'zod';

/** A schema whose values have the type that `keelson/kinds` gives them, so that they fit into a child as they are. */
export type Schema<Model> = z.ZodType<Wire<Model>, Wire<Model>>;

/** A number, or text such as a port's name or a percentage. */
export const IntOrString: Schema<number | string> = z.union([z.int(), z.string()]);

/**
 * An amount such as `500m` or `2Gi`. Kubernetes' types call it a string, but a user may also write a whole number. Read it with
 * `Quantity.parse`, which takes both.
 */
export const Quantity = z.union([
  z.int(),
  z
    .string()
    .max(64)
    .regex(/^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$/),
]) as unknown as Schema<string>;

/** A duration such as `90s` or `1h30m`, for `parseDuration`. */
export const Duration: Schema<string> = z
  .string()
  .max(64)
  .regex(/^(0|([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+)$/);

/** The fields of `metadata` that a template may have. */
export const TemplateMetadata: Schema<{
  name?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}> = z.object({
  name: z.string().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});
