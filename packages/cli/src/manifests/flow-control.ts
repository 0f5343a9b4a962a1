import type { KubeObject } from '@keelson/kube';
import type { Outline, OutlinedRule } from '@keelson/runtime';
import type { Grant } from './rbac.js';
import { policyOf } from './rules.js';

const apiVersion = 'flowcontrol.apiserver.k8s.io/v1';

/** Before the FlowSchemas that Kubernetes has for ServiceAccounts, at 900 and 9000. */
const PRECEDENCE = 700;
/** Kubernetes' own levels have 245 between them. */
const SHARES = { leasesOnly: 5, withAdmission: 10 };

const DISCOVERY = { verbs: ['get'], nonResourceURLs: ['/api', '/api/*', '/apis', '/apis/*'] };

const DESCRIPTION =
  "Keeps the program's Lease requests, and the calls that it makes during admission, from waiting behind other\n" +
  "clients' requests. It takes cluster-wide rights to apply, and the program works without it.";

/** A FlowSchema cannot match the names of objects. */
function resourceRules(rules: readonly OutlinedRule[], everywhere: object): object[] {
  return [...policyOf(rules.map((rule) => ({ ...rule, names: undefined })))].flatMap(([namespace, merged]) =>
    merged.map((rule) => ({ ...rule, ...(namespace ? { namespaces: [namespace] } : everywhere) })),
  );
}

/**
 * The level is the program's own. Every level of Kubernetes has clients whose writes our webhooks admit, such as the
 * controller manager, and `leader-election` is the control plane's. Each namespace is a flow, so a tenant's burst does not
 * hold up the Leases.
 */
function objectsOf({ name: program, systemNamespace, rules, admissionCalls }: Outline): KubeObject[] {
  const leases = rules.filter(
    ({ group, resource, namespace }) =>
      group === 'coordination.k8s.io' && resource === 'leases' && namespace === systemNamespace,
  );
  if (leases.length === 0 && !admissionCalls) return [];
  const calls = (namespaced: boolean): OutlinedRule[] =>
    (admissionCalls ?? []).filter((call) => call.namespaced === namespaced);
  const name = `${program}.${systemNamespace}`;
  const level = {
    apiVersion,
    kind: 'PriorityLevelConfiguration',
    metadata: { name },
    spec: {
      type: 'Limited',
      limited: {
        nominalConcurrencyShares: admissionCalls?.length ? SHARES.withAdmission : SHARES.leasesOnly,
        // Seats that are lent come back only at the next adjustment, up to 10 seconds into a burst.
        lendablePercent: 0,
        limitResponse: { type: 'Queue', queuing: { queues: 64, handSize: 6, queueLengthLimit: 50 } },
      },
    },
  };
  const schema = {
    apiVersion,
    kind: 'FlowSchema',
    metadata: { name },
    spec: {
      priorityLevelConfiguration: { name },
      matchingPrecedence: PRECEDENCE,
      distinguisherMethod: { type: 'ByNamespace' },
      rules: [
        {
          subjects: [{ kind: 'ServiceAccount', serviceAccount: { namespace: systemNamespace, name: program } }],
          resourceRules: [
            // Lists across all namespaces, which informers make, do not match these.
            ...resourceRules([...leases, ...calls(true)], { namespaces: ['*'] }),
            // The API server stores absent namespaces as null, which a server-side apply takes for a conflict.
            ...resourceRules(calls(false), { clusterScope: true, namespaces: ['*'] }),
          ],
          ...(admissionCalls && { nonResourceRules: [DISCOVERY] }),
        },
      ],
    },
  };
  return [level, schema];
}

/** Seats of the program's own in API Priority and Fairness. */
export function flowControlOf(outline: Outline): Grant {
  return { name: 'flow-control', description: DESCRIPTION, objects: objectsOf(outline) };
}
