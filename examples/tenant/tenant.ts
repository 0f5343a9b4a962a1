import { customKind, type ObjectOf } from 'keelson/schema';
import { z } from 'zod';

export const Tenant = customKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Tenant',
  plural: 'tenants',
  scope: 'Cluster',
  spec: z.object({
    namespaces: z.array(z.string()).meta({ 'x-kubernetes-list-type': 'set' }),
    pods: z.int().min(0).default(10).describe('How many pods each namespace may have.'),
  }),
});
export type Tenant = ObjectOf<typeof Tenant>;
