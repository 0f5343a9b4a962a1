import { ManualClock } from '@keelson/testing';
import { expect, it } from 'vitest';
import { renderGraph } from './debug-page.js';
import { GardenGraph } from './graph/index.js';

function render(shoots, query = {}) {
  const graph = new GardenGraph(new ManualClock());
  for (const [name, spec] of shoots) {
    graph.put({ apiVersion: 'core.gardener.cloud/v1beta1', kind: 'Shoot', metadata: { namespace: 'dev', name }, spec });
  }
  return renderGraph(graph, new URLSearchParams(query));
}

const many = (count, prefix = 's') => Array.from({ length: count }, (_, i) => [`${prefix}${i}`, { seedName: 'eu' }]);
const listed = (html) => [...html.matchAll(/<dt><a [^>]+>([^<]+)/g)].map(([, text]) => text);

it('filters exactly, and links neighbours with their counts', () => {
  const html = render(many(11), { kind: 'Shoot', namespace: 'dev', name: 's1' });

  expect(listed(html)).toEqual(['Shoot:dev/s1']);
  expect(html).toContain('outgoing (1): <a href="?kind=Seed&#38;namespace=&#38;name=eu">Seed:eu</a>');
  expect(listed(render(many(1), { kind: 'Nonsense' }))).toEqual([]);
  expect(listed(render(many(1), { kind: '', name: '' }))).toContain('Namespace:dev');
});

it('keeps names and the query as text', () => {
  const text = `"'><script>&`;
  const html = render([['a', { seedName: text }]], { name: text }) + render([], { kind: text, namespace: text });

  expect(listed(html)).toEqual(['Seed:&#34;&#39;&#62;&#60;script&#62;&#38;']);
  expect(html).not.toMatch(/<script|"'/);
});

it('lists only the Seeds of a large graph, with some of their neighbours', () => {
  const html = render(many(400));

  expect(listed(html)).toEqual(['Seed:eu']);
  expect(html).toMatch(/incoming \(400\).*and 300 more/);
});

it('stays small whatever the filter matches', () => {
  const [short, long] = ['s', 'x'.repeat(5000)].map((prefix) => render(many(500, prefix), { namespace: 'dev' }));

  expect(listed(short)).toHaveLength(2000);
  expect(long.length).toBeLessThan(2_010_000);
  for (const html of [short, long]) expect(html).toContain('narrow the filter');
});
