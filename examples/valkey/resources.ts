// The objects that make up a Valkey.
import { randomBytes } from 'node:crypto';
import { Quantity, type Draft, type Labels } from 'keelson';
import type { Container, Job, PodDisruptionBudget, PodSpec, Secret, Service, StatefulSet } from 'keelson/kinds';
import type { Valkey } from './valkey.js';

export const PORT = 6379;
export const SERVER_LABELS = { 'app.kubernetes.io/name': 'valkey', 'app.kubernetes.io/managed-by': 'valkey-operator' };

export const labelsOf = ({ metadata }: Valkey): Labels => ({
  ...SERVER_LABELS,
  'app.kubernetes.io/instance': metadata.name,
});

const nameOfSecret = ({ metadata }: Valkey): string => `${metadata.name}-password`;

const securityContext: PodSpec['securityContext'] = {
  runAsNonRoot: true,
  runAsUser: 999,
  fsGroup: 999,
  seccompProfile: { type: 'RuntimeDefault' },
};

/** `valkey-cli` takes its password from this variable. */
function container(valkey: Valkey, name: string, command: string[]): Container {
  return {
    name,
    image: valkey.spec.image,
    command,
    env: [
      { name: 'REDISCLI_AUTH', valueFrom: { secretKeyRef: { name: nameOfSecret(valkey), key: 'password' } } },
      { name: 'POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
    ],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
}

export function passwordSecret(valkey: Valkey): Draft<Secret> {
  return { metadata: { name: nameOfSecret(valkey) }, stringData: { password: randomBytes(24).toString('hex') } };
}

export function statefulSet(valkey: Valkey, replicas: number): Draft<StatefulSet> {
  const { resources, affinity, tolerations, storage } = valkey.spec;
  const limit = resources.limits?.['memory'];
  const settings = {
    dir: '/data',
    requirepass: '$(REDISCLI_AUTH)',
    primaryauth: '$(REDISCLI_AUTH)',
    'replica-announce-ip': '$(POD_IP)',
    'repl-diskless-sync-delay': '0',
    maxmemory: limit ? String(Math.floor(Quantity.parse(limit).toNumber() * 0.75)) : '0',
  };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, value]);
  const server: Container = {
    // It starts as a replica of nothing, so a primary that comes back empty can neither take writes nor erase its replicas.
    ...container(valkey, 'valkey', ['valkey-server', ...flags, '--replicaof', '127.0.0.1', '1']),
    resources,
    ports: [{ name: 'valkey', containerPort: PORT }],
    readinessProbe: { exec: { command: ['valkey-cli', '-e', 'PING'] }, periodSeconds: 2, timeoutSeconds: 2 },
  };
  const volumes = storage ? undefined : [{ name: 'data', emptyDir: {} }];
  return {
    metadata: { name: valkey.metadata.name },
    spec: {
      replicas,
      serviceName: valkey.metadata.name,
      selector: { matchLabels: labelsOf(valkey) },
      podManagementPolicy: 'Parallel',
      // The operator chooses the order.
      updateStrategy: { type: 'OnDelete' },
      template: {
        metadata: { labels: labelsOf(valkey) },
        spec: {
          containers: [server],
          volumes,
          affinity,
          tolerations,
          securityContext,
          automountServiceAccountToken: false,
        },
      },
      volumeClaimTemplates: storage && [{ metadata: { name: 'data' }, spec: storage }],
    },
  };
}

export function service(valkey: Valkey, primary: string): Draft<Service> {
  const selector = { ...labelsOf(valkey), 'statefulset.kubernetes.io/pod-name': primary };
  return { metadata: { name: valkey.metadata.name }, spec: { selector, ports: [{ name: 'valkey', port: PORT }] } };
}

export function disruptionBudget(valkey: Valkey): Draft<PodDisruptionBudget> {
  return {
    metadata: { name: valkey.metadata.name },
    spec: { selector: { matchLabels: labelsOf(valkey) }, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
  };
}

/** It is named after its scheduled time, so a run that is repeated makes no second one. */
export function backupJob(valkey: Valkey, claimName: string, time: string, host: string): Draft<Job> {
  const name = `${valkey.metadata.name}-${Date.parse(time) / 1000}`;
  const backup = container(valkey, 'backup', ['valkey-cli', '-h', host, '--rdb', `/data/${name}.rdb`]);
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
  const spec = {
    containers: [backup],
    volumes,
    securityContext,
    restartPolicy: 'Never',
    automountServiceAccountToken: false,
  };
  return { metadata: { name }, spec: { template: { spec } } };
}
