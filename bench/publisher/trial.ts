import assert from 'node:assert/strict';
import { ConfigMap, Namespace } from '@keelson/kube/kinds';
import { description } from '../../examples/ca-publisher/publisher.js';
import { DEFAULTS } from '../../packages/runtime/src/environment.js';
import type { Child } from '../harness/child.js';
import { sideBySide } from '../harness/side-by-side.js';
import type { Sample, Server } from '../harness/suite.js';
import { watchFor } from '../harness/watch-for.js';

const NAMESPACES = 3000;
const PUBLISHED = 'kube-root-ca.crt';

export async function createNamespaces({ cluster }: Server): Promise<void> {
  const namespaces = cluster.client(Namespace);
  await namespaces.create({ metadata: { name: DEFAULTS.systemNamespace } });
  const names = Array.from({ length: NAMESPACES - (await namespaces.list()).length }, (_, index) => `team-${index}`);
  await sideBySide(names, (name) => namespaces.create({ metadata: { name } }));
}

/** Has a contender fill a server that has no such ConfigMaps, checks what it wrote, and deletes that. */
export async function trial(server: Server, launch: () => Child): Promise<Sample> {
  const { reached } = await watchFor(
    server,
    '/api/v1/configmaps',
    NAMESPACES,
    ({ metadata }) => metadata.name === PUBLISHED,
  );
  const child = launch();
  await reached;
  await child.idle();
  const sample = { cpu: child.cpuSeconds(), rss: child.peakRssMiB() };
  await child.stop();

  const maps = server.cluster.client(ConfigMap);
  const written = await maps.list({ fields: { 'metadata.name': PUBLISHED } });
  for (const { data, metadata } of written) {
    assert.deepEqual(
      [data?.['ca.crt'], metadata.annotations?.['kubernetes.io/description']],
      [server.plane.ca, description],
    );
  }
  await sideBySide(written, ({ metadata }) => maps.delete(metadata));
  return sample;
}
