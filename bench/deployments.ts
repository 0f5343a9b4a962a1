import { createHash } from 'node:crypto';
import type { Cluster, Draft } from '@keelson/kube';
import { Deployment, Namespace } from '@keelson/kube/kinds';

const NAMESPACES = 50;
const WRITERS = 16;

export const hashOf = (seed: string, length: number): string =>
  createHash('sha256').update(seed).digest('hex').slice(0, length);

/** Made as by one chart: each has a name, labels, image, checksum and settings of its own, and one of a few sizes. */
export function deployment(index: number): Draft<Deployment> {
  const name = `service-${index}`;
  const team = `team-${index % NAMESPACES}`;
  const labels = { app: name, team };
  const container = {
    name: 'app',
    image: `${name}:${hashOf(name, 12)}`,
    ports: [{ name: 'http', containerPort: 8080 }],
    env: [
      { name: 'SERVICE_NAME', value: name },
      { name: 'LOG_LEVEL', value: index % 7 === 0 ? 'debug' : 'info' },
      { name: 'DATABASE', value: `postgres://db.${team}/${name}` },
      { name: 'REGION', value: index % 5 === 0 ? 'us-east' : 'europe-west' },
      { name: 'TRACE_ENDPOINT', value: `collector.${team}:4317` },
      { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ],
    resources: { requests: { cpu: `${100 + (index % 3) * 100}m`, memory: '128Mi' }, limits: { memory: '512Mi' } },
    readinessProbe: { httpGet: { path: '/readyz', port: 8080 } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/app' }],
  };
  return {
    metadata: { name, namespace: team, labels },
    spec: {
      replicas: 1 + (index % 4),
      selector: { matchLabels: { app: name } },
      template: {
        metadata: { labels, annotations: { checksum: hashOf(team + name, 32) } },
        spec: { containers: [container], volumes: [{ name: 'config', configMap: { name } }] },
      },
    },
  };
}

export async function createDeployments(cluster: Cluster, count: number): Promise<void> {
  for (let index = 0; index < Math.min(count, NAMESPACES); index++) {
    await cluster.client(Namespace).create({ metadata: { name: `team-${index}` } });
  }
  const deployments = cluster.client(Deployment);
  let next = 0;
  const write = async (): Promise<void> => {
    while (next < count) await deployments.create(deployment(next++));
  };
  await Promise.all(Array.from({ length: WRITERS }, write));
}
