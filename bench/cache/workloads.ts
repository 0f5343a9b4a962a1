// Deployments as a hundred different charts would render them. A chart fixes the shape, and a release the names and values.
import type { Draft } from '@keelson/kube';
import type { Deployment } from '@keelson/kube/kinds';
import { hashOf } from '../deployments.js';

export const NAMESPACES = 50;
const CHARTS = 100;
const WORDS = (
  'api auth backend broker cache cluster config data database endpoint export gateway index ingest log metrics ' +
  'proxy queue replica scheduler search server session shard storage sync tls token trace worker'
).split(' ');

class Random {
  readonly #seed: string;
  #drawn = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  hex(length: number): string {
    return hashOf(`${this.#seed}/${this.#drawn++}`, length);
  }

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + (Number.parseInt(this.hex(8), 16) % (most - least + 1));
  }

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  words(count: number, separator = '-'): string {
    return Array.from({ length: count }, () => WORDS[this.between(0, WORDS.length - 1)]).join(separator);
  }

  several<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: this.between(least, most) }, (_, index) => make(index));
  }
}

interface Release {
  readonly name: string;
  readonly shape: Random;
  readonly values: Random;
}

function variable({ name: release, shape, values }: Release, index: number): object {
  const name = `${shape.words(2, '_')}_${index}`.toUpperCase();
  if (shape.chance(15)) return { name, valueFrom: { secretKeyRef: { name: release, key: shape.words(2) } } };
  if (shape.chance(10)) return { name, valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } };
  if (shape.chance(25)) return { name, value: `${release}-${shape.words(1)}:${shape.between(1024, 9999)}` };
  return { name, value: (shape.chance(25) ? values : shape).words(2) };
}

function container(release: Release, volumes: readonly string[], role: 'main' | 'sidecar' | 'init'): object {
  const { shape, values } = release;
  const name = `${shape.words(1)}-${role}`;
  const port = shape.between(1024, 9999);
  const probe = (): object => ({
    ...(shape.chance(70) ? { httpGet: { path: `/${shape.words(1)}`, port } } : { tcpSocket: { port } }),
    initialDelaySeconds: shape.between(1, 60),
    timeoutSeconds: shape.between(1, 10),
  });
  const size = (): object => ({ cpu: `${values.between(1, 8) * 50}m`, memory: `${values.between(1, 8) * 64}Mi` });
  return {
    name,
    image: `${shape.words(2, '/')}:${shape.between(1, 9)}.${values.between(0, 20)}.${values.between(0, 9)}`,
    args: shape.several(0, 5, () => `--${shape.words(2)}=${(shape.chance(20) ? values : shape).words(1)}`),
    env: shape.several(0, role === 'main' ? 14 : 3, (index) => variable(release, index)),
    volumeMounts: volumes.filter(() => shape.chance(70)).map((one) => ({ name: one, mountPath: `/var/lib/${one}` })),
    ...(shape.chance(60) && { resources: { requests: size() } }),
    ...(shape.chance(60) && {
      securityContext: {
        runAsUser: shape.between(1000, 1010),
        allowPrivilegeEscalation: false,
        capabilities: { drop: ['ALL'] },
      },
    }),
    ...(role !== 'init' && { ports: [{ name: role, containerPort: port }] }),
    ...(role === 'main' && { readinessProbe: probe(), ...(shape.chance(80) && { livenessProbe: probe() }) }),
  };
}

function volume({ name: release, shape }: Release, name: string): object {
  if (shape.chance(40)) return { name, configMap: { name: `${release}-${name}` } };
  return shape.chance(50) ? { name, secret: { secretName: `${release}-${name}` } } : { name, emptyDir: {} };
}

export function workload(index: number): Draft<Deployment> {
  const values = new Random(`release ${index}`);
  const shape = new Random(`chart ${values.between(1, CHARTS)}`);
  const [chart, namespace] = [shape.words(2), `team-${index % NAMESPACES}`];
  const name = `${chart}-${index}`;
  const release = { name, shape, values };
  const matchLabels = { 'app.kubernetes.io/name': chart, 'app.kubernetes.io/instance': name };
  const version = `${shape.between(1, 9)}.${values.between(0, 20)}.0`;
  const labels = { ...matchLabels, 'helm.sh/chart': `${chart}-${version}`, 'app.kubernetes.io/managed-by': 'Helm' };
  const volumes = shape.several(0, 4, (at) => `${shape.words(1)}-${at}`);
  const spread = { labelSelector: { matchLabels }, topologyKey: 'kubernetes.io/hostname' };
  const pod = {
    serviceAccountName: name,
    containers: [
      container(release, volumes, 'main'),
      ...(shape.chance(30) ? [container(release, volumes, 'sidecar')] : []),
    ],
    initContainers: shape.chance(25) ? [container(release, volumes, 'init')] : [],
    volumes: volumes.map((one) => volume(release, one)),
    ...(shape.chance(30) && {
      affinity: {
        podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: spread }] },
      },
    }),
  };
  const checksums = Object.fromEntries(
    shape.several(0, 3, () => [`checksum/${shape.words(1)}`, values.hex(64)] as const),
  );
  const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace };
  return {
    metadata: { name, namespace, labels, annotations },
    spec: {
      replicas: values.between(1, 4),
      selector: { matchLabels },
      template: { metadata: { labels, annotations: checksums }, spec: pod },
    },
  } as Draft<Deployment>;
}
