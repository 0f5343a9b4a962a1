import { provide } from 'keelson';
import { Namespace, ResourceQuota } from 'keelson/kinds';
import { simulate } from 'keelson/testing';
import { expect, it } from 'vitest';
import { billing } from '../../examples/tenant/billing.js';
import app from '../../examples/tenant/program.js';
import { Tenant } from '../../examples/tenant/tenant.js';
import { SEEDS } from '../../packages/testing/src/simulation/fixtures/seeds.js';

class FakeBilling {
  readonly accounts = new Set<string>();

  async open(id: string) {
    this.accounts.add(id);
  }

  async close(id: string) {
    this.accounts.delete(id);
  }
}

const acme = { name: 'acme' };

it('keeps a quota in each namespace, refuses a second claim, and leaves no account', () =>
  simulate({
    controllers: app,
    seeds: SEEDS / 2,
    quietMs: 200_000,
    outside: { create: () => new FakeBilling(), provide: (fake) => provide(billing, { value: fake }) },
    async scenario({ client, list, outside, settle }) {
      const [tenants, namespaces] = [client(Tenant), client(Namespace)];
      await namespaces.create({ metadata: { name: 'shop' } });
      await tenants.create({ metadata: acme, spec: { namespaces: ['shop', 'blog'] } });
      await namespaces.create({ metadata: { name: 'blog' } });
      await settle();
      const limited = list(ResourceQuota).map(({ metadata }) => metadata.namespace);
      expect(new Set(limited)).toEqual(new Set(['blog', 'shop']));
      const rival = tenants.create({ metadata: { name: 'rival' }, spec: { namespaces: ['shop'] } });
      await expect(rival).rejects.toThrow('shop belongs to acme');

      await tenants.patch(acme, { spec: { namespaces: ['blog'], pods: 3 } });
      await settle();
      expect(list(ResourceQuota)).toMatchObject([{ metadata: { namespace: 'blog' }, spec: { hard: { pods: '3' } } }]);
      expect(outside.accounts.size).toBe(1);
      await tenants.delete(acme);
    },
    invariants: { atEnd: { 'no account is left': ({ outside }) => outside.accounts.size === 0 } },
  }));
