import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { graphOf, object } from '../graph/fixtures/garden.js';
import { decide } from './index.js';
import { RULES } from './table.js';

const CORE = 'core.gardener.cloud';
const gardenlet = (seed) => ({ user: `gardener.cloud:system:seed:${seed}`, groups: ['gardener.cloud:system:seeds'] });
const [BESIDE, ALONE] = [{ seedRestrictionDeployed: true }, { seedRestrictionDeployed: false }];

const extension = (seed, account = 'extension-aws') => ({
  user: `system:serviceaccount:seed-${seed}:${account}`,
  groups: ['system:serviceaccounts', `system:serviceaccounts:seed-${seed}`],
});
const SECURITY = 'security.gardener.cloud';
const MANAGEMENT = 'seedmanagement.gardener.cloud';

describe('the table', () => {
  const VERBS = {
    c: 'create',
    g: 'get',
    l: 'list',
    w: 'watch',
    u: 'update',
    p: 'patch',
    d: 'delete',
    x: 'deletecollection',
  };
  // Written apart from RULES: resource, group, vertex type, then the verbs that are always allowed, those that need
  // SeedRestriction and those that need a path, and last the subresources.
  const rows = [
    ['backupbuckets', CORE, 'BackupBucket', 'glw', 'c', 'upd', 'status finalizers'],
    ['backupentries', CORE, 'BackupEntry', 'glw', 'c', 'upd', 'status'],
    ['bastions', 'operations.gardener.cloud', 'Bastion', '', 'c', 'glwup', 'status'],
    ['certificatesigningrequests', 'certificates.k8s.io', 'CertificateSigningRequest', '', 'c', 'glw', 'seedclient'],
    ['cloudprofiles', CORE, 'CloudProfile', '', '', 'glw', ''],
    ['clusterrolebindings', 'rbac.authorization.k8s.io', 'ClusterRoleBinding', '', 'c', 'gup', ''],
    ['configmaps', '', 'ConfigMap', '', 'c', 'glwupd', ''],
    ['controllerdeployments', CORE, 'ControllerDeployment', '', '', 'glw', ''],
    ['controllerinstallations', CORE, 'ControllerInstallation', '', '', 'glwup', 'status'],
    ['controllerregistrations', CORE, '', 'glw', '', '', ''],
    ['credentialsbindings', SECURITY, 'CredentialsBinding', '', '', 'glw', ''],
    ['events', '', '', 'cp', '', '', ''],
    ['events', 'events.k8s.io', '', 'cp', '', '', ''],
    ['exposureclasses', CORE, 'ExposureClass', '', '', 'glw', ''],
    ['gardenlets', MANAGEMENT, 'Gardenlet', '', 'c', 'gup', 'status'],
    ['internalsecrets', CORE, 'InternalSecret', '', 'c', 'glwupd', ''],
    ['leases', 'coordination.k8s.io', 'Lease', '', 'c', 'glwup', ''],
    ['managedseeds', MANAGEMENT, 'ManagedSeed', '', '', 'glwup', 'status'],
    ['namespacedcloudprofiles', CORE, 'NamespacedCloudProfile', '', '', 'glw', ''],
    ['namespaces', '', 'Namespace', '', '', 'glw', ''],
    ['projects', CORE, 'Project', '', '', 'glw', ''],
    ['secretbindings', CORE, 'SecretBinding', '', '', 'glw', ''],
    ['secrets', '', 'Secret', '', 'c', 'gupd', ''],
    ['seeds', CORE, 'Seed', '', 'c', 'glwupd', 'status'],
    ['serviceaccounts', '', 'ServiceAccount', '', 'c', 'gup', ''],
    ['shoots', CORE, 'Shoot', '', '', 'glwup', 'status finalizers'],
    ['shootstates', CORE, 'ShootState', '', 'c', 'glwupd', ''],
    ['workloadidentities', SECURITY, 'WorkloadIdentity', '', '', 'cglwp', 'token'],
  ];
  /** Of these an extension may only read what is related, and has no subresource. */
  const OF_EXTENSIONS = {
    certificatesigningrequests: 'glw',
    clusterrolebindings: 'g',
    leases: '',
    serviceaccounts: 'g',
  };

  it('has a row here for each rule', () => {
    const ruled = RULES.flatMap(({ resource, groups }) => groups.map((group) => [resource, group]));
    expect(ruled).toEqual(rows.map((row) => row.slice(0, 2)));
  });

  it.each(rows)('for %s of "%s"', (resource, group, type, ...granted) => {
    const reaches = (from, seed) => from.type === type && from.name === 'own' && seed === 'a';
    const narrowed = resource in OF_EXTENSIONS ? ['', '', OF_EXTENSIONS[resource], ''] : granted;
    for (const { caller, row } of [
      { caller: gardenlet('a'), row: granted },
      { caller: extension('a'), row: narrowed },
    ]) {
      const [always, restricted, related, subresources] = row;
      const allowed = (attributes, options) =>
        new Set(
          Object.keys(VERBS).filter((letter) => {
            const resourceAttributes = { verb: VERBS[letter], group, resource, namespace: 'garden', ...attributes };
            return decide({ ...caller, resourceAttributes }, { synced: true, has: () => true, reaches }, options)
              .allowed;
          }),
        );
      expect(allowed({}, ALONE)).toEqual(new Set(always));
      expect(allowed({ name: 'other' }, ALONE)).toEqual(new Set(always));
      for (const subresource of ['', ...subresources.split(' ')]) {
        expect(allowed({ name: 'own', subresource }, ALONE)).toEqual(new Set(always + related));
        expect(allowed({ subresource }, BESIDE)).toEqual(new Set(always + restricted));
      }
      expect(allowed({ name: 'own', subresource: 'unlisted' }, BESIDE)).toEqual(new Set());
      expect(allowed({ name: 'own', group: 'example.com' }, BESIDE)).toEqual(new Set());
    }
  });
});

describe.each([
  ['shoots', CORE, 'labelSelector', 'name.seed.gardener.cloud/a', 'true'],
  ['seeds', CORE, 'labelSelector', 'name.seed.gardener.cloud/a', 'true'],
  ['managedseeds', MANAGEMENT, 'labelSelector', 'name.seed.gardener.cloud/a', 'true'],
  ['bastions', 'operations.gardener.cloud', 'fieldSelector', 'spec.seedName', 'a'],
  ['controllerinstallations', CORE, 'fieldSelector', 'spec.seedRef.name', 'a'],
  ['gardenlets', MANAGEMENT, 'fieldSelector', 'metadata.name', 'a'],
])('a list or watch of %s', (resource, group, field, key, value) => {
  const own = { key, operator: 'In', values: [value] };
  const allowed = (requirements, { seed = 'a', verb = 'list', as = field } = {}) => {
    const resourceAttributes = { verb, group, resource, namespace: 'garden', [as]: { requirements } };
    return decide({ ...gardenlet(seed), resourceAttributes }, graphOf([]), ALONE).allowed;
  };

  it("is allowed with the Seed's own selector, whatever else it selects by", () => {
    expect(allowed([own])).toBe(true);
    expect(allowed([{ key: 'other', operator: 'Exists', values: [] }, own], { verb: 'watch' })).toBe(true);
  });

  it("is not allowed with a selector that can match another Seed's objects", () => {
    expect(allowed([])).toBe(false);
    expect(allowed([own], { seed: 'b' })).toBe(false);
    expect(allowed([own], { verb: 'deletecollection' })).toBe(false);
    expect(allowed([own], { as: field === 'labelSelector' ? 'fieldSelector' : 'labelSelector' })).toBe(false);
    expect(allowed([{ ...own, values: [value, 'b'] }])).toBe(false);
    expect(allowed([{ ...own, operator: 'NotIn' }])).toBe(false);
    expect(allowed([{ key: 'other', operator: 'NotIn', values: ['x'] }])).toBe(false);
  });
});

describe('a decision', () => {
  const TOKEN = `bootstrap-token-${createHash('sha256').update('garden--eu1').digest('hex').slice(0, 6)}`;
  const graph = graphOf([
    object('Seed', 'eu1', { metadata: { uid: 'uid-of-eu1' } }),
    object('BackupEntry', 'dev/e', { spec: { seedName: 'eu1' } }),
    object('Seed', 'us1'),
    object('Seed', 'child'),
    object('Project', 'p', { spec: { namespace: 'dev' } }),
    object('SecretBinding', 'dev/b', { secretRef: { name: 'key' } }),
    object('Shoot', 'dev/s', { metadata: { uid: 'uid-of-s' }, spec: { seedName: 'eu1', secretBindingName: 'b' } }),
    object('Shoot', 'garden/host', { spec: { seedName: 'eu1' } }),
    object('ManagedSeed', 'garden/child', { spec: { shoot: { name: 'host' } } }),
    object('ManagedSeed', 'dev/us1', { spec: { shoot: { name: 's' } } }),
  ]);
  const review = (seed, request) => {
    const [verb, resource, key = ''] = request.split(' ');
    const [name, namespace] = key.split('/').toReversed();
    const [group] = RULES.find((rule) => rule.resource === resource)?.groups ?? [];
    return { ...gardenlet(seed), resourceAttributes: { verb, group, resource, namespace, name } };
  };
  const allowedOf = (request) => ['eu1', 'us1'].filter((seed) => decide(review(seed, request), graph, BESIDE).allowed);

  it.each([
    'get secrets dev/key',
    'delete secrets dev/s.ssh-keypair',
    'patch configmaps dev/s.ca-kubelet',
    'get internalsecrets dev/s.ca-client',
    'delete secrets gardener-system-shoot-issuer/p--uid-of-s',
    'get shoots garden/eu1',
    'deletecollection serviceaccounts seed-eu1/',
    'get seeds eu1',
    'delete backupbuckets uid-of-eu1',
    'delete backupentries dev/source-e',
    'get namespaces dev/dev',
    'watch projects p',
    'list secrets seed-eu1/',
    'get secrets seed-eu1/any',
    `delete secrets kube-system/${TOKEN}`,
    'delete serviceaccounts garden/gardenlet-bootstrap-eu1',
    'delete clusterrolebindings gardener.cloud:system:seed-bootstrapper:garden:gardenlet-bootstrap-eu1',
    ...['update', 'patch', 'delete'].flatMap((verb) => [`${verb} seeds eu1`, `${verb} seeds child`]),
  ])('lets only the related gardenlet %s', (request) => expect(allowedOf(request)).toEqual(['eu1']));

  it.each(['secrets dev/x', 'shootstates dev/x', 'backupbuckets x', 'backupentries dev/x', 'seeds x'])(
    'does not allow a delete because it does not know %s',
    (what) => expect(allowedOf(`delete ${what}`)).toEqual([]),
  );

  it.each([
    'update secrets seed-eu1/any',
    `delete secrets dev/${TOKEN}`,
    'delete serviceaccounts dev/gardenlet-bootstrap-eu1',
    'patch leases garden/gardenlet-leader-election',
    'delete backupentries other/source-e',
    'delete backupentries dev/source-x',
    'delete backupentries dev/backup-e',
    'patch backupentries dev/source-e',
    'update leases any/gardenlet-leader-election',
    'get secrets dev/s.kubeconfig',
    'list shoots',
    'list gardenlets dev/eu1',
    'get secrets gardener-system-shoot-issuer/p--uid-of-s',
    'get namespaces seed-other/seed-other',
  ])('lets nobody %s', (request) => expect(allowedOf(request)).toEqual([]));

  it('takes a ManagedSeed outside the garden namespace to manage no Seed', () => {
    expect(allowedOf('update seeds us1')).toEqual(['us1']);
  });

  it("lets every gardenlet read the garden's public facts", () => {
    expect(allowedOf('get configmaps gardener-system-public/gardener-info')).toEqual(['eu1', 'us1']);
  });

  it.each([
    ['get secrets dev/key', true],
    ['delete leases seed-eu1/election', true],
    ['delete leases seed-us1/election', false],
    ['update leases gardener-system-seed-lease/eu1', false],
    ['create serviceaccounts seed-eu1/', false],
    ['delete serviceaccounts garden/gardenlet-bootstrap-eu1', false],
  ])('says of an extension that would %s: %s', (request, allowed) => {
    expect(decide({ ...review('eu1', request), ...extension('eu1') }, graph, BESIDE).allowed).toBe(allowed);
  });

  it.each([
    { groups: [] },
    { groups: undefined },
    extension('eu1', 'default'),
    { ...extension('eu1'), user: extension('us1').user },
    { user: 'eu1' },
    { user: 'gardener.cloud:system:seed:' },
    { resourceAttributes: undefined },
    { resourceAttributes: { verb: 'get', resource: 'pods', name: 'p' } },
  ])('has nothing to say to %j', (change) => {
    expect(decide({ ...review('eu1', 'list shoots'), ...change }, graph, BESIDE)).toEqual({ allowed: false });
  });

  it.each(['list shoots', 'create secrets', 'list secrets seed-eu1/', 'update seeds eu1', 'get secrets dev/key'])(
    'gives no opinion on %s until synced',
    (request) => {
      const decision = decide(review('eu1', request), { synced: false, reaches: () => true }, BESIDE);
      expect(decision).toEqual({ allowed: false, reason: expect.stringContaining('no current view') });
    },
  );

  it.each([
    ['get secrets dev/key', 'Seed "us1" has no relationship to Secret:dev/key.'],
    ['list configmaps dev/', 'only by name'],
    ['delete shoots dev/s', 'these verbs on shoots: get, list, watch, update, patch.'],
    ['list shoots', 'needs the selector name.seed.gardener.cloud/us1=true'],
    ['create secrets dev/', '--seed-restriction-deployed'],
  ])('says why it does not allow %s', (request, reason) => {
    const decision = decide(review('us1', request), graph, ALONE);
    expect(decision).toEqual({ allowed: false, reason: expect.stringContaining(reason) });
  });
});
