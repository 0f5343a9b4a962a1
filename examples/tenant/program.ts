// A cluster-scoped kind with a quota in each of its namespaces, an account outside the cluster, and a webhook.
import { children, informer, lister, program, reconcilerFor, validating } from 'keelson';
import { Namespace, ResourceQuota } from 'keelson/kinds';
import { billing } from './billing.js';
import { Tenant } from './tenant.js';

const tenants = reconcilerFor(Tenant)({
  conditions: ['Billed', 'Limited'],
  finalizer: 'example.com/billing',
  inject: { accounts: billing, namespaces: lister(Namespace), quotas: children(ResourceQuota) },
  async reconcile({ metadata, spec }, { accounts, namespaces, quotas }, { conditions, signal }) {
    await accounts.open(metadata.uid, signal);
    conditions.markTrue('Billed');

    const present = spec.namespaces.filter((name) => namespaces.get({ name })?.status?.phase === 'Active');
    const hard = { pods: String(spec.pods) };
    await quotas.set(present.map((namespace) => ({ metadata: { namespace, name: metadata.name }, spec: { hard } })));
    const missing = spec.namespaces.filter((name) => !present.includes(name));
    if (missing.length > 0) return conditions.markFalse('Limited', 'NotFound', `No namespace ${missing.join(', ')}`);
    conditions.markTrue('Limited');
  },
  finalize: ({ metadata }, { accounts }, { signal }) => accounts.close(metadata.uid, signal),
});

// The cache may lag, so two Tenants that are made at the same moment can both pass.
const ownNamespaces = validating(Tenant, {
  inject: { all: informer(Tenant) },
  validate: ({ metadata, spec }, { all }) =>
    spec.namespaces.flatMap((name, index) => {
      const other = all.list().find((one) => one.metadata.name !== metadata.name && one.spec.namespaces.includes(name));
      return other ? [{ path: `spec.namespaces[${index}]`, message: `${name} belongs to ${other.metadata.name}` }] : [];
    }),
});

export default program('tenant-controller', [tenants, ownNamespaces]);
