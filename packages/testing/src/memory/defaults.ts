import { hash } from 'node:crypto';
import { isRecord } from '@keelson/kube';
import { mapFields, type Json } from './fields.js';

/** Fills in the defaults of a value. One that is absent stays so. */
type Defaulter = (value: Json) => Json;

/** `fields` gives the defaults of an object, and `inner` the defaulters of its objects and of its lists' items. */
function defaulter(fields: Json | ((value: Json) => Json), inner: Readonly<Record<string, Defaulter>> = {}): Defaulter {
  return (value) => {
    const filled = { ...value };
    for (const [key, field] of Object.entries(typeof fields === 'function' ? fields(value) : fields))
      filled[key] ??= field;
    return mapFields(filled, (field, key) => {
      const fill = Object.hasOwn(inner, key) ? inner[key] : undefined;
      const each = (item: unknown): unknown => (fill && isRecord(item) ? fill(item) : item);
      return fill && Array.isArray(field) ? field.map(each) : each(field);
    });
  };
}

const typeOf = (strategy: Json): unknown => strategy['type'] ?? 'RollingUpdate';
const rolling = (defaults: Json): Defaulter =>
  defaulter(
    (strategy) => ({ type: typeOf(strategy), rollingUpdate: typeOf(strategy) === 'RollingUpdate' ? {} : undefined }),
    {
      rollingUpdate: defaulter(defaults),
    },
  );

const port = defaulter({ protocol: 'TCP' });
const files = defaulter({ defaultMode: 0o644 });
const probe = defaulter(
  { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 },
  { httpGet: defaulter({ path: '/', scheme: 'HTTP' }) },
);
const container = defaulter(
  ({ image }) => ({
    resources: {},
    imagePullPolicy: /:latest(@|$)|^(.*\/)?[^:@/]+$/.test(typeof image === 'string' ? image : '')
      ? 'Always'
      : 'IfNotPresent',
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
  }),
  {
    ports: port,
    env: defaulter({}, { valueFrom: defaulter({}, { fieldRef: defaulter({ apiVersion: 'v1' }) }) }),
    livenessProbe: probe,
    readinessProbe: probe,
    startupProbe: probe,
  },
);
const podSpec = defaulter(
  {
    dnsPolicy: 'ClusterFirst',
    restartPolicy: 'Always',
    schedulerName: 'default-scheduler',
    securityContext: {},
    terminationGracePeriodSeconds: 30,
  },
  {
    containers: container,
    initContainers: container,
    volumes: defaulter({}, { secret: files, configMap: files, projected: files }),
  },
);
const template = defaulter({}, { spec: podSpec });
const claimSpec = defaulter({ volumeMode: 'Filesystem' });

const SPECS: Readonly<Record<string, Defaulter>> = {
  pods: podSpec,
  persistentvolumeclaims: claimSpec,
  'replicasets.apps': defaulter({ replicas: 1 }, { template }),
  'deployments.apps': defaulter(
    { replicas: 1, strategy: {}, revisionHistoryLimit: 10, progressDeadlineSeconds: 600 },
    { template, strategy: rolling({ maxSurge: '25%', maxUnavailable: '25%' }) },
  ),
  'daemonsets.apps': defaulter(
    { updateStrategy: {}, revisionHistoryLimit: 10 },
    { template, updateStrategy: rolling({ maxSurge: 0, maxUnavailable: 1 }) },
  ),
  'statefulsets.apps': defaulter(
    {
      replicas: 1,
      podManagementPolicy: 'OrderedReady',
      revisionHistoryLimit: 10,
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 0 } },
      persistentVolumeClaimRetentionPolicy: {},
    },
    {
      template,
      persistentVolumeClaimRetentionPolicy: defaulter({ whenDeleted: 'Retain', whenScaled: 'Retain' }),
      volumeClaimTemplates: defaulter(
        { apiVersion: 'v1', kind: 'PersistentVolumeClaim', status: { phase: 'Pending' } },
        { spec: claimSpec },
      ),
    },
  ),
  'jobs.batch': defaulter(
    ({ parallelism }) => ({
      parallelism: 1,
      completions: parallelism === undefined ? 1 : undefined,
      backoffLimit: 6,
      completionMode: 'NonIndexed',
      suspend: false,
    }),
    { template },
  ),
  'cronjobs.batch': defaulter(
    { concurrencyPolicy: 'Allow', suspend: false, successfulJobsHistoryLimit: 3, failedJobsHistoryLimit: 1 },
    { jobTemplate: defaulter({}, { spec: defaulter({}, { template }) }) },
  ),
  services: defaulter(
    ({ type }) => ({
      type: 'ClusterIP',
      sessionAffinity: 'None',
      internalTrafficPolicy: type === 'ExternalName' ? undefined : 'Cluster',
    }),
    { ports: defaulter((given) => ({ protocol: 'TCP', targetPort: given['port'] })) },
  ),
};

/** The content of a built-in object, with the common defaults of workloads, Services and claims. */
export function withDefaults(id: string, content: Json): Json {
  const [fill, { spec }] = [SPECS[id], content];
  return fill && isRecord(spec) ? { ...content, spec: fill(spec) } : content;
}

/** A Service keeps its address, or gets one that is the same in every run. */
export function withClusterIp(service: Json, key: string, kept?: unknown): Json {
  const { spec } = service;
  if (!isRecord(spec) || spec['type'] === 'ExternalName') return service;
  const clusterIP = spec['clusterIP'] || kept || `10.96.${[...hash('sha256', key, 'buffer').subarray(0, 2)].join('.')}`;
  return { ...service, spec: { ...spec, clusterIP, clusterIPs: [clusterIP] } };
}
