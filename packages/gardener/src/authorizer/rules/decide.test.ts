import { describe, expect, it } from 'vitest';
import { graphOf, object } from '../graph/fixtures/garden.js';
import { decide } from './index.js';
import { RULES } from './table.js';

const CORE = 'core.gardener.cloud';
const gardenlet = (seed) => ({ user: `gardener.cloud:system:seed:${seed}`, groups: ['gardener.cloud:system:seeds'] });
const [BESIDE, ALONE] = [{ seedRestrictionDeployed: true }, { seedRestrictionDeployed: false }];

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
  // SeedRestriction and those that need a path, and last the subresource.
  const rows = [
    ['backupbuckets', CORE, 'BackupBucket', 'glw', 'c', 'upd', 'status'],
    ['backupentries', CORE, 'BackupEntry', 'glw', 'c', 'upd', 'status'],
    ['bastions', 'operations.gardener.cloud', 'Bastion', 'glw', 'c', 'up', 'status'],
    ['certificatesigningrequests', 'certificates.k8s.io', 'CertificateSigningRequest', '', 'c', 'glw', 'seedclient'],
    ['cloudprofiles', CORE, 'CloudProfile', '', '', 'glw'],
    ['clusterrolebindings', 'rbac.authorization.k8s.io', 'ClusterRoleBinding', '', 'c', 'gup'],
    ['configmaps', '', 'ConfigMap', '', '', 'glw'],
    ['controllerdeployments', CORE, 'ControllerDeployment', '', '', 'glw'],
    ['controllerinstallations', CORE, 'ControllerInstallation', 'glw', '', 'up', 'status'],
    ['controllerregistrations', CORE, '', 'glw', '', ''],
    ['credentialsbindings', 'security.gardener.cloud', 'CredentialsBinding', '', '', 'glw'],
    ['events', '', '', 'p', 'c', ''],
    ['events', 'events.k8s.io', '', 'p', 'c', ''],
    ['exposureclasses', CORE, 'ExposureClass', '', '', 'glw'],
    ['internalsecrets', CORE, 'InternalSecret', '', '', 'glw'],
    ['leases', 'coordination.k8s.io', 'Lease', '', 'c', 'glwup'],
    ['managedseeds', 'seedmanagement.gardener.cloud', 'ManagedSeed', 'glw', '', 'up', 'status'],
    ['namespacedcloudprofiles', CORE, 'NamespacedCloudProfile', '', '', 'glw'],
    ['namespaces', '', 'Namespace', '', '', 'glw'],
    ['projects', CORE, 'Project', '', '', 'glw'],
    ['secretbindings', CORE, 'SecretBinding', '', '', 'glw'],
    ['secrets', '', 'Secret', '', 'c', 'gupd'],
    ['seeds', CORE, 'ManagedSeed', 'glw', 'c', 'cupd', 'status'],
    ['serviceaccounts', '', 'ServiceAccount', '', 'c', 'gup'],
    ['shoots', CORE, 'Shoot', 'glw', '', 'up', 'status'],
    ['shootstates', CORE, 'ShootState', '', 'c', 'glwupd'],
    ['workloadidentities', 'security.gardener.cloud', 'WorkloadIdentity', '', '', 'cglw', 'token'],
  ];

  it('has a row here for each rule', () => {
    const ruled = RULES.flatMap(({ resource, groups }) => groups.map((group) => [resource, group]));
    expect(ruled).toEqual(rows.map((row) => row.slice(0, 2)));
  });

  it.each(rows)('for %s of "%s"', (resource, group, type, always, restricted, related, subresource) => {
    const graph = { synced: true, reaches: (from, seed) => from.type === type && from.name === 'own' && seed === 'a' };
    const allowed = (attributes, options) =>
      new Set(
        Object.keys(VERBS).filter((letter) => {
          const resourceAttributes = { verb: VERBS[letter], group, resource, ...attributes };
          return decide({ ...gardenlet('a'), resourceAttributes }, graph, options).allowed;
        }),
      );
    expect(allowed({}, ALONE)).toEqual(new Set(always));
    expect(allowed({ name: 'other' }, ALONE)).toEqual(new Set(always));
    expect(allowed({ name: 'own', subresource }, ALONE)).toEqual(new Set(always + related));
    expect(allowed({ subresource }, BESIDE)).toEqual(new Set(always + restricted));
    expect(allowed({ name: 'own', subresource: 'unlisted' }, BESIDE)).toEqual(new Set());
    expect(allowed({ name: 'own', group: 'example.com' }, BESIDE)).toEqual(new Set());
  });
});

describe('a decision', () => {
  const graph = graphOf([
    object('Seed', 'eu1', { metadata: { uid: 'uid-of-eu1' } }),
    object('BackupEntry', 'dev/e', { spec: { seedName: 'eu1' } }),
    object('Project', 'p', { spec: { namespace: 'dev' } }),
    object('SecretBinding', 'dev/b', { secretRef: { name: 'key' } }),
    object('Shoot', 'dev/s', { spec: { seedName: 'eu1', secretBindingName: 'b' } }),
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
    'delete secrets dev/s.kubeconfig',
    'delete backupbuckets uid-of-eu1',
    'delete backupentries dev/source-e',
    'get namespaces dev/dev',
    'watch projects p',
    'list secrets seed-eu1/',
    'get secrets seed-eu1/any',
    'delete secrets kube-system/bootstrap-token-1fdb7b',
    'delete serviceaccounts garden/gardenlet-bootstrap-eu1',
    'delete clusterrolebindings gardener.cloud:system:seed-bootstrapper:garden:gardenlet-bootstrap-eu1',
    ...['create', 'update', 'patch', 'delete'].flatMap((verb) => [`${verb} seeds eu1`, `${verb} seeds child`]),
  ])('lets only the related gardenlet %s', (request) => expect(allowedOf(request)).toEqual(['eu1']));

  it.each(['secrets dev/x', 'shootstates dev/x', 'backupbuckets x', 'backupentries dev/x', 'seeds x'])(
    'does not allow a delete because it does not know %s',
    (what) => expect(allowedOf(`delete ${what}`)).toEqual([]),
  );

  it.each([
    'update secrets seed-eu1/any',
    'delete secrets dev/bootstrap-token-1fdb7b',
    'delete serviceaccounts dev/gardenlet-bootstrap-eu1',
    'patch leases garden/gardenlet-leader-election',
    'delete backupentries other/source-e',
    'delete backupentries dev/source-x',
    'delete backupentries dev/backup-e',
    'patch backupentries dev/source-e',
    'create seeds other',
    'get namespaces seed-other/seed-other',
  ])('lets nobody %s', (request) => expect(allowedOf(request)).toEqual([]));

  it('takes a ManagedSeed outside the garden namespace to manage no Seed', () => {
    expect(allowedOf('update seeds us1')).toEqual(['us1']);
  });

  it('lets every gardenlet elect a leader', () => {
    expect(allowedOf('update leases any/gardenlet-leader-election')).toEqual(['eu1', 'us1']);
  });

  it.each([
    { groups: [] },
    { groups: undefined },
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
    ['create secrets dev/', '--seed-restriction-deployed'],
  ])('says why it does not allow %s', (request, reason) => {
    const decision = decide(review('us1', request), graph, ALONE);
    expect(decision).toEqual({ allowed: false, reason: expect.stringContaining(reason) });
  });
});
