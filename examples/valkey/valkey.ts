import { customKind, type ObjectOf } from 'keelson/schema';
import * as k8s from 'keelson/schema/kubernetes';
import { z } from 'zod';

const Backup = z.object({
  schedule: z.string().max(256).describe('A cron expression, such as `0 3 * * *`.'),
  timeZone: z.string().max(64).default('UTC'),
  claimName: z.string().min(1).describe('The PersistentVolumeClaim that the RDB files are written to.'),
});

export const Valkey = customKind({
  group: 'example.com',
  version: 'v1',
  kind: 'Valkey',
  plural: 'valkeys',
  description: 'A Valkey primary with replicas, behind a Service of the same name.',
  conditions: 'metav1',
  spec: z
    .object({
      image: z.string().min(1).default('valkey/valkey:9'),
      replicas: z.int().min(1).max(9).default(3).describe('How many servers there are, the primary included.'),
      resources: k8s.ResourceRequirements.default({}).describe('Keys may fill three quarters of the memory limit.'),
      affinity: k8s.Affinity.optional(),
      tolerations: z.array(k8s.Toleration).optional(),
      storage: k8s.PersistentVolumeClaimSpec.optional().describe('A claim for each server. It outlives the Valkey.'),
      backup: Backup.optional(),
    })
    .meta({
      'x-kubernetes-validations': [
        { rule: 'has(self.storage) == has(oldSelf.storage)', message: 'storage cannot be added or removed' },
      ],
    }),
  status: z.object({
    primary: z.string().optional().describe('The Pod that takes writes.'),
    lastBackup: z.string().optional().describe('The scheduled time of the latest backup.'),
  }),
  columns: [{ name: 'Primary', jsonPath: '.status.primary' }],
});
export type Valkey = ObjectOf<typeof Valkey>;
