import { Deployment } from '@keelson/kube/kinds';
import { deployment, labelled } from '../../bindings/fixtures/objects.js';
import { isBound, secretOf, sqlBinding } from '../fixtures/objects.js';
import { Traffic } from './traffic.js';
import type { Administrator } from './use-node.js';

const labels = { database: 'orders' };

/** Binds a namespace's Deployments, and keeps creating some. One that comes back unbound counts as a failure. */
export async function admissionTraffic(admin: Administrator, namespace: string): Promise<Traffic> {
  await admin.apply(namespace, secretOf('sql', { connectionstr: 'postgres://' }), sqlBinding('all', labelled(labels)));
  await admin.ready(namespace, 'sqlbinding/all');
  const deployments = admin.cluster.client(Deployment);
  const traffic = new Traffic(async (serial) => {
    const { metadata, ...rest } = deployment(`app-${serial}`, labels);
    // Most are dry runs, so that the cluster does not fill up.
    const stored = await deployments.create(
      { ...rest, metadata: { ...metadata, namespace } },
      { dryRun: serial % 20 > 0 },
    );
    if (!isBound(stored)) throw new Error(`UNBOUND: ${metadata.name}`);
  });
  await traffic.flows();
  return traffic;
}
