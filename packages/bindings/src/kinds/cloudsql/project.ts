import type { Frozen } from '@keelson/kube';
import type { Container, ResourceRequirements, Volume } from '@keelson/kube/kinds';
import type { Projection } from '../../bind/index.js';
import type { GoogleCloudSQLBinding, GoogleCloudSQLBindingSpec } from '../../generated/google-cloud-sql-binding.js';

/** A new default image rolls every workload that uses the default. */
export const defaults = { image: 'gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.18.2', port: 3306, healthPort: 9801 };

const login = { name: 'cloudsql-credentials-binding', mountPath: '/var/bindings/cloudsql/secrets', readOnly: true };
const key = { ...login, name: 'cloudsql-key-binding' };
const socket = { name: 'cloudsql-socket-binding', mountPath: '/var/bindings/cloudsql/socket' };

/** Linux refuses a longer path for a socket, and the proxy would then not start. */
const longestSocketPath = 107;

export function fitsSocket(instance: string): boolean {
  return `${socket.mountPath}/${instance}`.length <= longestSocketPath;
}

export function project({ spec }: Frozen<Pick<GoogleCloudSQLBinding, 'spec'>>): Projection {
  const keys = (name: string, paths: string[], optional?: true): Volume => ({
    name,
    secret: {
      secretName: spec.secret.name,
      items: paths.map((path) => ({ key: path, path })),
      ...(optional && { optional }),
    },
  });
  return {
    volumes: [
      // An application that has its login from elsewhere needs neither key.
      keys(login.name, ['username', 'password'], true),
      keys(key.name, ['credentials.json']),
      { name: socket.name, emptyDir: {} },
    ],
    mounts: [login, socket],
    sidecars: [proxyFor(spec)],
  };
}

function proxyFor({ instance, proxy = {} }: Frozen<GoogleCloudSQLBindingSpec>): Container {
  const { image = defaults.image, port = defaults.port, healthPort = defaults.healthPort, resources } = proxy;
  const { unixSocket = fitsSocket(instance) } = proxy;
  return {
    name: 'cloudsql-proxy',
    image,
    args: [
      // --port and --unix-socket exclude each other, but each mention of an instance gets a listener of its own.
      `${instance}?port=${port}`,
      ...(unixSocket ? [`${instance}?unix-socket=${socket.mountPath}`] : []),
      `--credentials-file=${key.mountPath}/credentials.json`,
      '--structured-logs',
      '--exit-zero-on-sigterm',
      '--health-check',
      // The kubelet probes the pod's address. The database still listens on loopback only.
      '--http-address=0.0.0.0',
      `--http-port=${healthPort}`,
    ],
    ...(resources && { resources: asText(resources) }),
    volumeMounts: [key, socket],
    startupProbe: {
      httpGet: { path: '/startup', port: healthPort },
      periodSeconds: 1,
      timeoutSeconds: 5,
      failureThreshold: 60,
    },
    livenessProbe: { httpGet: { path: '/liveness', port: healthPort }, timeoutSeconds: 5 },
    securityContext: {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
      // The image's own user. Without it, the proxy would inherit `runAsUser: 0` from a pod and never start.
      runAsUser: 65532,
    },
  };
}

type Amounts = Readonly<Record<string, string | number>>;

function asText({
  requests,
  limits,
}: {
  readonly requests?: Amounts;
  readonly limits?: Amounts;
}): ResourceRequirements {
  const convert = (amounts: Amounts): Record<string, string> =>
    Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, String(amount)]));
  return { ...(requests && { requests: convert(requests) }), ...(limits && { limits: convert(limits) }) };
}
