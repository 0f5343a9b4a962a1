import fc from 'fast-check';
import { expect, it } from 'vitest';
import { graphOf, object } from '../graph/fixtures/garden.js';
import { decide } from './index.js';
import { RULES } from './table.js';

const SEEDS = ['north', 'south', 'west'];
const VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection'];
const callersOf = (seed) => [
  { user: `gardener.cloud:system:seed:${seed}`, groups: ['gardener.cloud:system:seeds'] },
  {
    user: `system:serviceaccount:seed-${seed}:extension-dns`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:seed-${seed}`],
  },
];

/** The objects of one Shoot, and what they refer to as `resource namespace/name`. Shoots share projects and credentials. */
function tenant({ seed, project, key, moving }, index) {
  const [name, namespace] = [`shoot${index}`, `garden-${project}`];
  const secret = (named) => ({ apiVersion: 'v1', kind: 'Secret', namespace, name: named });
  const resources = [{ resourceRef: { ...secret(`${key}-extra`), kind: 'ConfigMap' } }];
  const objects = [
    object('Shoot', `${namespace}/${name}`, {
      spec: {
        seedName: seed,
        credentialsBindingName: key,
        resources,
        dns: { providers: [{ credentialsRef: secret(`${name}-dns`) }] },
      },
      status: { seedName: moving },
    }),
    object('CredentialsBinding', `${namespace}/${key}`, { credentialsRef: secret(key) }),
    object('Project', project, { spec: { namespace } }),
    object('Bastion', `${namespace}/${name}`, { spec: { seedName: seed } }),
  ];
  const local = (resource, ...names) => names.map((one) => `${resource} ${namespace}/${one}`);
  const needs = [
    ...['shoots', 'shootstates'].flatMap((resource) => local(resource, name)),
    ...local('secrets', key, `${name}-dns`, `${name}.ssh-keypair`),
    ...local('configmaps', `${key}-extra`, `${name}.ca-cluster`),
    ...local('internalsecrets', `${name}.ca-client`),
    ...local('credentialsbindings', key),
    `projects /${project}`,
    `namespaces /${namespace}`,
  ];
  return {
    objects,
    claims: [
      [seed, [...needs, ...local('bastions', name)]],
      [moving, needs],
    ],
  };
}

function seedOf(name) {
  const credentialsRef = { apiVersion: 'v1', kind: 'Secret', namespace: 'garden', name: `${name}-backup` };
  const needs = [
    `seeds /${name}`,
    `secrets garden/${name}-backup`,
    `secrets seed-${name}/any`,
    `leases gardener-system-seed-lease/${name}`,
  ];
  return { objects: [object('Seed', name, { spec: { backup: { credentialsRef } } })], claims: [[name, needs]] };
}

const shoots = fc.array(
  fc.record({
    seed: fc.constantFrom(...SEEDS),
    moving: fc.option(fc.constantFrom(...SEEDS), { freq: 2, nil: undefined }),
    project: fc.constantFrom('shop', 'bank'),
    key: fc.constantFrom('aws', 'gcp'),
  }),
  { minLength: 1, maxLength: 5 },
);

it("no request of one Seed reaches what only another Seed's objects refer to, and each reads what its own do", () => {
  const property = fc.property(shoots, (drawn) => {
    const parts = [...SEEDS.map(seedOf), ...drawn.map(tenant)];
    const graph = graphOf(parts.flatMap(({ objects }) => objects));
    const claims = parts.flatMap((part) => part.claims);
    for (const need of new Set(claims.flatMap(([, needs]) => needs))) {
      const [resource, namespace, name] = need.split(/[ /]/);
      const { groups, subresources = [] } = RULES.find((rule) => rule.resource === resource);
      const requests = VERBS.flatMap((verb) =>
        ['', ...subresources].flatMap((subresource) =>
          [name, ''].map((named) => ({ verb, group: groups[0], resource, subresource, namespace, name: named })),
        ),
      );
      const reaches = (caller) =>
        requests.some(
          (resourceAttributes) =>
            decide({ ...caller, resourceAttributes }, graph, { seedRestrictionDeployed: false }).allowed,
        );
      const entitled = SEEDS.filter((seed) => claims.some(([by, needs]) => by === seed && needs.includes(need)));
      expect({ need, seeds: SEEDS.filter((seed) => callersOf(seed).some(reaches)) }).toEqual({ need, seeds: entitled });
    }
  });
  fc.assert(property, { seed: 21, numRuns: 40 });
});
