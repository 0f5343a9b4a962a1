import { isDnsSubdomain, ownValue, type Frozen } from '@keelson/kube';
import type { Problem } from '@keelson/webhook';
import { Quantity } from '@keelson/kube';
import type {
  GoogleCloudSQLBinding,
  GoogleCloudSQLBindingSpec,
  GoogleCloudSQLBindingSpecProxyResources,
} from '../../generated/google-cloud-sql-binding.js';
import { defaults, fitsSocket } from './project.js';

// Older projects have a domain in front. Nothing else may pass: the name becomes an argument, a URL and a path.
const connectionName = /^([a-z\d][a-z\d-]*(\.[a-z\d-]+)+:)?[a-z\d][\w-]*(:[a-z\d][\w-]*){2}$/i;

const ipTypes = ['Auto', 'Public', 'Private', 'PSC'];
const POSTGRESQL_PORT = 5432;

/** Checks all but the subject, which every kind of binding has. */
export function validate({ spec }: Frozen<Pick<GoogleCloudSQLBinding, 'spec'>>): Problem[] {
  const problems: Problem[] = [];
  const check = (holds: boolean, path: string, message: string): void => {
    if (!holds) problems.push({ path: `spec.${path}`, message });
  };
  const { instance, ipType = 'Auto', proxy = {} } = spec;
  const { image = defaults.image, port = defaults.port, healthPort = defaults.healthPort } = proxy;
  // The original's CRD has no schema, so any field may be missing.
  check(connectionName.test(instance), 'instance', 'must be project:region:name, such as shop:europe-west1:orders');
  check(ipTypes.includes(ipType), 'ipType', `must be one of ${ipTypes.join(', ')}`);
  for (const field of ['workloadIdentity', 'iamLogin'] as const) {
    check(typeof (spec[field] ?? false) === 'boolean', field, 'must be true or false');
  }
  problems.push(...secretProblems(spec));
  check(/^\S+$/.test(image), 'proxy.image', 'must be an image reference, without spaces');
  check(port !== healthPort, 'proxy.port', `must differ from spec.proxy.healthPort, which is ${healthPort}`);
  check(
    !proxy.unixSocket || fitsSocket(instance, port === POSTGRESQL_PORT ? 'PostgreSQL' : undefined),
    'proxy.unixSocket',
    "must be false: the instance's name is too long for a socket's path",
  );
  return [...problems, ...resourceProblems(proxy.resources ?? {})];
}

/**
 * Workload Identity has a field of its own for its Secret. A replica of an earlier release then finds no `secret` and
 * leaves the workloads alone, where it would otherwise give the proxy a key that does not exist.
 */
function secretProblems({ workloadIdentity, secret, loginSecret }: Frozen<GoogleCloudSQLBindingSpec>): Problem[] {
  if (workloadIdentity && secret) {
    const message =
      'must be left out with spec.workloadIdentity, which needs no key. Name a Secret that has the username and password in spec.loginSecret';
    return [{ path: 'spec.secret', message }];
  }
  if (!workloadIdentity && loginSecret) {
    const message = 'must be left out unless spec.workloadIdentity is true. With a key, the login is in spec.secret';
    return [{ path: 'spec.loginSecret', message }];
  }
  if (workloadIdentity) {
    const named = !loginSecret || isDnsSubdomain(loginSecret.name ?? '');
    return named ? [] : [{ path: 'spec.loginSecret.name', message: 'must be the name of a Secret' }];
  }
  const message = 'must be the name of a Secret. To connect without a key, set spec.workloadIdentity';
  return isDnsSubdomain(secret?.name ?? '') ? [] : [{ path: 'spec.secret.name', message }];
}

const resourceName = /^(cpu|memory|ephemeral-storage|hugepages-.+|.+\/.+)$/;

/** What the API server would otherwise refuse in every workload that the binding chooses. */
function resourceProblems(resources: Frozen<GoogleCloudSQLBindingSpecProxyResources>): Problem[] {
  return (['requests', 'limits'] as const).flatMap((list) =>
    Object.entries(resources[list] ?? {}).flatMap(([name, amount]) => {
      const problem = (message: string): Problem[] => [{ path: `spec.proxy.resources.${list}.${name}`, message }];
      if (!resourceName.test(name)) return problem('must be a resource, such as cpu or memory');
      const millis = Quantity.tryParse(amount)?.millis;
      if (millis === undefined || millis < 0n)
        return problem('must be a quantity of zero or more, such as 100m or 128Mi');
      const limit = Quantity.tryParse(ownValue(resources.limits, name) ?? amount)?.millis;
      return limit !== undefined && millis > limit ? problem('must not exceed its limit') : [];
    }),
  );
}
