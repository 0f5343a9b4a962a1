import { readFile } from 'node:fs/promises';
import { eventually, startControlPlane } from '@keelson/testing';
import { expect, it, onTestFinished } from 'vitest';
import { install, listOf } from '../support/index.js';

const KEYS = Array.from({ length: 12 }, (_, n) => `key${n}`);

/** For each key, its spells: one term's writes, from the arrival of the first to the end of the last. */
async function spellsIn(auditLog: string) {
  const spells = new Map(KEYS.map((key) => [key, new Map()]));
  for (const line of (await readFile(auditLog, 'utf8')).split('\n').slice(0, -1)) {
    const [, key, term] = /configmaps\/(key\d+)-out\?fieldManager=([\d-]+)/.exec(line) ?? [];
    if (!key) continue;
    const { requestReceivedTimestamp: from, stageTimestamp: to } = JSON.parse(line);
    const terms = spells.get(key)!;
    terms.set(term, { key, pid: Number(term.split('-')[0]), from, ...terms.get(term), to });
  }
  return [...spells.values()].map((terms) => [...terms.values()].sort((a, b) => a.from.localeCompare(b.from)));
}

it('never lets two of three replicas write to a key at once, through stops, kills, a freeze and a new count', async () => {
  const plane = await startControlPlane({ audit: true });
  onTestFinished(() => plane.stop());
  const app = await install(plane, 'test/leadership/fixtures/scribe.ts', { namespace: 'default' });
  const map = (name, more = {}, labels = {}) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name, labels },
    ...more,
  });
  const apply = (items) => plane.kubectl(['apply', '-n', app.namespace, '-f', '-'], { input: listOf(items) });
  const timing = { 'lease-duration': '5s', 'renew-deadline': '3s', 'retry-period': '400ms' };
  const setBuckets = (buckets) => apply([map('config-leader-election', { data: { ...timing, buckets } })]);
  await setBuckets('3');
  await apply(KEYS.flatMap((key) => [map(`${key}-out`), map(key, {}, { scribe: 'source' })]));

  /** Every key has been written since this call, and each of these replicas, and no other, was the last on some key. */
  const workIsSharedBy = async (...replicas) => {
    const since = new Date().toISOString();
    await eventually(
      async () => {
        const last = (await spellsIn(plane.auditLog)).map((spells) => spells.at(-1));
        expect(last.filter((spell) => !(spell?.to > since))).toEqual([]);
        expect(new Set(last.map(({ pid }) => pid))).toEqual(new Set(replicas.map(({ pid }) => pid)));
      },
      { timeoutMs: 60_000 },
    );
  };

  const [a, b, c] = await Promise.all([app.start(), app.start(), app.start()]);
  await workIsSharedBy(a, b, c);

  expect(await a.stop()).toBe(0);
  await workIsSharedBy(b, c);
  const d = await app.start();
  await workIsSharedBy(b, c, d);

  b.signal('SIGUSR2');
  await workIsSharedBy(c, d);
  b.signal('SIGCONT');
  await b.printed(/The run was cut short/);
  await workIsSharedBy(b, c, d);

  await Promise.all([c.stop('SIGKILL'), setBuckets('4')]);
  await workIsSharedBy(b, d);
  await Promise.all([b.stop(), d.stop()]);

  const all = await spellsIn(plane.auditLog);
  const overlaps = all.flatMap((spells) => spells.filter((spell, at) => at > 0 && spell.from <= spells[at - 1].to));
  expect(overlaps).toEqual([]);
  expect(Math.min(...all.map(({ length }) => length))).toBeGreaterThan(1);
});
