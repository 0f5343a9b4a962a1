// Rewrites `keelson/schema/kubernetes`. The server must be of the version whose types client-node has.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startControlPlane } from '@keelson/testing';
import { kubernetesSchemas, SCHEMAS_FILE } from './kubernetes-schemas.js';
import { repository } from './workspace.js';

const plane = await startControlPlane();
try {
  writeFileSync(join(repository, SCHEMAS_FILE), await kubernetesSchemas(plane.kubeconfig));
} finally {
  await plane.stop();
}
