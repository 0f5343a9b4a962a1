import { Permission, Plan, provide, settings, transport, type Part } from '@keelson/injection';
import type { ControlPlane } from '@keelson/testing';
import { webhookInstallation } from '@keelson/webhook';
import { freePort, freshNamespace } from '../support/index.js';
import { balancer, listOf, replica, type ReplicaOptions } from './fixtures.js';

/** Installs a program as its manifests would, with only the rights that it declares, behind ExternalName Services. */
export async function install(plane: ControlPlane, program: string, parts: Part) {
  const namespace = await freshNamespace(plane);
  const service = await balancer();
  const unused = [settings, transport].map((token) => provide<unknown>(token, { value: undefined }));
  const plan = new Plan([unused, parts]);
  const derived = webhookInstallation(plan, { program, systemNamespace: namespace, selector: {}, targetPort: 8443 });
  const redirected = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value).replaceAll('"port":443', `"port":${service.port}`));
  const objects = redirected(derived.objects).map((object) =>
    object.kind === 'Service' ? { ...object, spec: { type: 'ExternalName', externalName: 'localhost' } } : object,
  );

  const rules = [...plan.declared(Permission), ...derived.permissions].map(({ rule }) => rule);
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const metadata = { namespace, name: program };
  const roles = ['Role', 'ClusterRole'].flatMap((kind) => [
    {
      apiVersion,
      kind,
      metadata,
      rules: rules
        .filter((rule) => (rule.namespace !== undefined) === (kind === 'Role'))
        .map(({ group, resource, verbs, names }) => ({
          apiGroups: [group],
          resources: [resource],
          verbs,
          resourceNames: names,
        })),
    },
    {
      apiVersion,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: program },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    },
  ]);
  await plane.kubectl(['create', '-f', '-'], {
    input: listOf([{ apiVersion: 'v1', kind: 'ServiceAccount', metadata }, ...roles]),
  });
  const kubeconfig = await plane.kubeconfigFor({ namespace, serviceAccount: program });

  return {
    namespace,
    service,
    objects,
    conversions: redirected(derived.conversions),
    apply: (flags: string[] = [], items: readonly object[] = objects) =>
      plane.kubectl(['apply', ...flags, '-f', '-'], { input: listOf(items) }),
    async start(options: ReplicaOptions = {}, own: Part = parts) {
      const webhookPort = await freePort();
      service.ports.push(webhookPort);
      return await replica(program, own, { kubeconfig, systemNamespace: namespace, webhookPort, ...options });
    },
  };
}
