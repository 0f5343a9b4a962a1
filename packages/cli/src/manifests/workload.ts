import { KeelsonError, type KubeObject } from '@keelson/kube';
import type { Deployment, PodDisruptionBudget, PodSpec } from '@keelson/kube/kinds';
import type { Outline } from '@keelson/runtime';
import { mountsOf } from './mounts.js';

export interface Launch {
  readonly image: string;
  /** Takes the place of the image's entry point. */
  readonly command?: string | undefined;
  readonly args: readonly string[];
}

const MEMORY_LIMIT_MIB = 512;
/** The rest is for code, buffers and new objects. A full heap then ends in Node's message, not in a silent kill. */
export const HEAP_SHARE = 0.75;
/** New objects take two such spaces. Left to itself, Node 24 grows them to as much as 128 MiB in all. */
export const SEMI_SPACE_FLAG = '--max-semi-space-size=4';
export const POD_NODE_OPTIONS = `--max-old-space-size=${MEMORY_LIMIT_MIB * HEAP_SHARE} ${SEMI_SPACE_FLAG}`;
/** After its reconciles, a process needs up to 8 s for Events, Leases and webhooks. */
export const STOP_MARGIN_S = 10;
const NON_ROOT_ID = 65_532;

function checkFlags({ options, webhooks }: Outline): void {
  const refuse = (flag: string, why: string): never => {
    throw new KeelsonError(`${flag} does not suit a pod: ${why}. Leave it out.`);
  };
  if (options.local) refuse('--local', 'it is for running outside the cluster');
  if (options.kubeconfig) refuse('--kubeconfig', 'a pod uses its ServiceAccount');
  if (options.context) refuse('--context', 'a pod uses its ServiceAccount');
  if (options.port === 0) refuse('--port 0', 'probes need a known port');
  if (!['0.0.0.0', '::'].includes(options.bindAddress ?? '::'))
    refuse('--bind-address', "probes call the pod's address");
  if (webhooks.objects.length === 0) return;
  if (options.webhookPort === 0) refuse('--webhook-port 0', 'the Service needs a known port');
  if (options.webhookPort === options.port)
    refuse(`Port ${options.port} for both probes and webhooks`, 'each needs one');
}

/** Kubernetes would expand `$(NAME)`. */
const literal = (word: string): string => word.replaceAll('$', '$$$$');

type Container = PodSpec['containers'][number];

const port = (name: string, containerPort = 0): NonNullable<Container['ports']>[number] => ({
  name,
  containerPort,
  protocol: 'TCP',
});

function containerOf(outline: Outline, launch: Launch): Container {
  const { name, options, webhooks } = outline;
  const volumeMounts = mountsOf(outline).map(({ volume, mountPath }) => ({
    name: volume.name,
    mountPath,
    readOnly: true,
  }));
  return {
    name,
    image: launch.image,
    ...(launch.command && { command: [literal(launch.command)] }),
    ...(launch.args.length > 0 && { args: launch.args.map(literal) }),
    env: [
      { name: 'SYSTEM_NAMESPACE', valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: 'metadata.namespace' } } },
      { name: 'NODE_OPTIONS', value: POD_NODE_OPTIONS },
    ],
    ports: [port('http', options.port), ...(webhooks.objects.length > 0 ? [port('webhook', options.webhookPort)] : [])],
    livenessProbe: { httpGet: { path: '/healthz', port: 'http' }, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { httpGet: { path: '/readyz', port: 'http' }, timeoutSeconds: 5, periodSeconds: 5 },
    // A CPU limit would throttle admissions and the renewal of Leases.
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: `${MEMORY_LIMIT_MIB}Mi` } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    ...(volumeMounts.length > 0 && { volumeMounts }),
  };
}

export function podOf(outline: Outline, launch: Launch): PodSpec {
  const { name, podLabels } = outline;
  const volumes = mountsOf(outline).map(({ volume }) => volume);
  return {
    serviceAccountName: name,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: Math.ceil(outline.drainMs / 1000) + STOP_MARGIN_S,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NON_ROOT_ID,
      runAsGroup: NON_ROOT_ID,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    topologySpreadConstraints: ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
      topologyKey,
      maxSkew: 1,
      whenUnsatisfiable: 'ScheduleAnyway',
      labelSelector: { matchLabels: podLabels },
    })),
    containers: [containerOf(outline, launch)],
    ...(volumes.length > 0 && { volumes }),
  };
}

/** One Deployment of a program. */
interface Workload {
  readonly name: string;
  readonly podLabels: Readonly<Record<string, string>>;
  /** Whether two of its pods must never run at once. */
  readonly exclusive?: boolean | undefined;
}

function deploymentOf(outline: Outline, launch: Launch, { name, podLabels, exclusive }: Workload): KubeObject[] {
  const { systemNamespace: namespace, options } = outline;
  const metadata = { name, namespace, labels: podLabels };
  const selector = { matchLabels: podLabels };
  const annotations = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': String(options.port) };
  const deployment: Deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: {
      replicas: options.disableHa ? 1 : 2,
      strategy: exclusive
        ? { type: 'Recreate' }
        : { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
      selector,
      template: { metadata: { labels: podLabels, annotations }, spec: podOf({ ...outline, podLabels }, launch) },
    },
  };
  const budget: PodDisruptionBudget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata,
    spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector },
  };
  return options.disableHa ? [deployment] : [deployment, budget];
}

/** The Deployments and their disruption budgets. */
export function workloadOf(outline: Outline, launch: Launch): KubeObject[] {
  checkFlags(outline);
  const { name, podLabels, options, webhooks } = outline;
  const replicas = deploymentOf(outline, launch, { name, podLabels, exclusive: options.disableHa });
  if (!webhooks.converter) return replicas;
  const args = ['--conversion-only', ...launch.args];
  return [...replicas, ...deploymentOf(outline, { ...launch, args }, webhooks.converter)];
}
