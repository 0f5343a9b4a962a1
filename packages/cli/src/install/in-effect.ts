import { connect, type KubeObject } from '@keelson/kube';
import type { CustomResourceDefinition, Role, RoleBinding } from '@keelson/kube/kinds';
import { eventually, type ControlPlane } from '@keelson/testing';

type Ask = (path: string, body?: object) => Promise<unknown>;

async function served(ask: Ask, { spec }: CustomResourceDefinition): Promise<void> {
  for (const { name } of spec.versions.filter((version) => version.served)) {
    const { resources } = (await ask(`/apis/${spec.group}/${name}`)) as { resources: { name: string }[] };
    if (!resources.some((one) => one.name === spec.names.plural)) throw new Error(`No ${spec.names.plural} yet.`);
  }
}

async function granted(ask: Ask, binding: RoleBinding, objects: readonly KubeObject[]): Promise<void> {
  const { roleRef, subjects: [subject] = [], metadata } = binding;
  const role = objects.find(
    ({ kind, metadata: { name, namespace } }) =>
      kind === roleRef.kind && name === roleRef.name && (kind === 'ClusterRole' || namespace === metadata.namespace),
  ) as Role | undefined;
  // A role takes effect as a whole, so one of its rules stands for all.
  const rule = role?.rules?.find(({ resources }) => resources);
  if (!rule || subject?.kind !== 'ServiceAccount') return;
  const [resource, subresource] = rule.resources?.[0]?.split('/') ?? [];
  const about = { group: rule.apiGroups?.[0], resource, subresource, name: rule.resourceNames?.[0] };
  const spec = {
    user: `system:serviceaccount:${subject.namespace}:${subject.name}`,
    resourceAttributes: { ...about, namespace: metadata.namespace, verb: rule.verbs[0] },
  };
  const review = await ask('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  if (!(review as { status: { allowed: boolean } }).status.allowed) throw new Error(`No ${roleRef.name} yet.`);
}

/** Waits until the API server acts on these stored CRDs and role bindings, which it reads from caches. */
export async function inEffect(plane: ControlPlane, objects: readonly KubeObject[]): Promise<void> {
  const transport = connect({ kubeconfig: plane.kubeconfig });
  const ask: Ask = async (path, body) => {
    const reply = await transport.request({ method: body ? 'POST' : 'GET', path, body: body && JSON.stringify(body) });
    if (reply.status >= 300) throw new Error(`${path} answered ${reply.status}.`);
    return JSON.parse(reply.body.toString()) as unknown;
  };
  try {
    for (const object of objects) {
      if (object.kind === 'CustomResourceDefinition') {
        await eventually(() => served(ask, object as CustomResourceDefinition));
      } else if (object.kind.endsWith('RoleBinding')) {
        await eventually(() => granted(ask, object as RoleBinding, objects));
      }
    }
  } finally {
    await transport.close();
  }
}
