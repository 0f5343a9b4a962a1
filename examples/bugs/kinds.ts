import { customKind, type ObjectOf } from 'keelson/schema';
import { z } from 'zod';

/** Storage that a user asks for. Each controller in this folder keeps it in its own way. */
export const Store = customKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Store',
  plural: 'stores',
  spec: z.object({ size: z.int().min(1) }),
  status: z.object({ size: z.int().optional(), id: z.string().optional() }),
});
export type Store = ObjectOf<typeof Store>;
