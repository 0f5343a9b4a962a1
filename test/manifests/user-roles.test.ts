// What Kubernetes' own view, edit and admin roles gain, once its controller has aggregated ours.
import {
  AggregatedRole,
  children,
  client,
  defineKind,
  lister,
  program,
  provide,
  reconcilerFor,
  token,
  UserAccess,
} from 'keelson';
import { ConfigMap, Deployment, RoleBinding, Secret } from 'keelson/kinds';
import { expect, it } from 'vitest';
import { userRolesOf } from '../../packages/cli/src/manifests/user-roles.js';
import { outlineOf } from '../../packages/runtime/src/outline.js';
import { shell, stepsIn, useControlPlane } from '../support/index.js';

let plane;
useControlPlane((started) => ({ plane } = started), { controllers: ['clusterrole-aggregation'] });

it('lets viewers read bindings, and editors write them, but not their status or the mappings', async () => {
  await shell(plane, await stepsIn('docs/operations.md', 'Install'));
  const roles = ['view', 'edit', 'admin'];
  for (const role of roles)
    await plane.kubectl(['create', 'clusterrolebinding', role, `--clusterrole=${role}`, `--user=${role}`]);
  const whoMay = async (request) => {
    const answers = await Promise.all(
      roles.map((role) => shell(plane, `kubectl auth can-i ${request} --as=${role} || true`)),
    );
    return roles.filter((_, index) => answers[index].startsWith('yes'));
  };

  await expect.poll(() => whoMay('watch sqlbindings')).toEqual(roles);
  await expect.poll(() => whoMay('create servicebindings')).toEqual(['edit', 'admin']);
  expect(await whoMay('patch sinkbindings --subresource=status')).toEqual([]);
  expect(await whoMay('create clusterworkloadresourcemappings --all-namespaces')).toEqual([]);
});

function kindOf({ scope = 'Namespaced', spec = { size: { type: 'integer' } }, subresources = { status: {} } } = {}) {
  const properties = { spec: { type: 'object', properties: spec }, status: { type: 'object' } };
  const versions = [
    {
      name: 'v1',
      served: true,
      storage: true,
      subresources,
      schema: { openAPIV3Schema: { type: 'object', properties } },
    },
  ];
  const names = { kind: 'Cart', plural: 'carts' };
  const crd = { metadata: { name: 'carts.example.com' }, spec: { group: 'example.com', scope, names, versions } };
  return defineKind({ ...names, group: 'example.com', version: 'v1', namespaced: scope === 'Namespaced', crd });
}

const Cart = kindOf();

it.each([
  ['uses only what editors may', Cart, { maps: lister(ConfigMap), apps: children(Deployment) }, [], ['view', 'edit']],
  ['reads Secrets', Cart, { secrets: lister(Secret) }, [], ['view']],
  ['writes what editors may not', Cart, { roles: client(RoleBinding, { verbs: ['create'] }) }, [], ['view']],
  ['takes the rights of other roles', Cart, {}, [new AggregatedRole({ a: 'b' })], ['view']],
  ['can be pointed at a namespace', kindOf({ spec: { targetNamespace: { type: 'string' } } }), {}, [], ['view']],
  [
    'takes any fields',
    kindOf({ spec: { template: { 'x-kubernetes-preserve-unknown-fields': true } } }),
    {},
    [],
    ['view'],
  ],
  ['has a status that an update could write', kindOf({ subresources: {} }), {}, [], ['view']],
  ['has a cluster-scoped kind', kindOf({ scope: 'Cluster' }), {}, [], []],
  [
    'reads Secrets, and declares edit',
    Cart,
    { secrets: lister(Secret) },
    [new UserAccess(Cart, 'edit')],
    ['view', 'edit'],
  ],
  ['declares none', Cart, {}, [new UserAccess(Cart, 'none')], []],
])('derives the roles of a program that %s', (_, kind, inject, declares, roles) => {
  const parts = [
    reconcilerFor(kind)({ inject, reconcile() {} }),
    provide(token('access'), { value: undefined, declares }),
  ];
  const derived = userRolesOf(outlineOf(program('shop', parts), []));
  expect(derived.map(({ metadata }) => metadata.name)).toEqual(roles.map((role) => `keelson-system:shop:${role}`));
});

it('refuses to give editors a cluster-scoped kind', () => {
  expect(() => new UserAccess(kindOf({ scope: 'Cluster' }), 'edit')).toThrow('Cart is cluster-scoped');
});
