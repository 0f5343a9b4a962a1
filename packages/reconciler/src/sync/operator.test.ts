import { provide, token } from '@keelson/injection';
import { eventually, startControlPlane } from '@keelson/testing';
import { Subject } from 'rxjs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { adminOf, stage, testKind } from '../fixtures/harness.js';
import { PermanentError, syncController, wakeKeys } from '../index.js';
import { leadership } from '../leadership.js';

const Operator = testKind('Operator');

let plane, admin;
beforeAll(async () => {
  plane = await startControlPlane();
  admin = await adminOf(plane, [Operator]);
});
afterAll(async () => {
  await admin?.close();
  await plane?.stop();
});

it('is not Degraded by a key that went while another replica led', async () => {
  const scene = await stage(plane, admin);
  const [operators, key] = [admin.client(Operator), scene.key('main')];
  await operators.create({ metadata: key });
  const degraded = (status) =>
    eventually(async () => expect((await operators.get(key)).status.conditions).toMatchObject([{ status }]));
  const [changes, bad] = [new Subject(), { metadata: { name: 'bad' } }];
  const objects = token('objects', { value: { changes, list: () => [bad] } });
  let candidate;
  const join = (one) => ((candidate = one), { buckets: [], withdraw: () => Promise.resolve() });
  const term = { name: 'all', held: true, covers: () => true };
  await scene.start(
    syncController({
      name: 'certs',
      keys: ['good'],
      wakeOn: [wakeKeys(objects, ({ metadata }) => [metadata.name])],
      operator: { kind: Operator, ...key },
      degraded: true,
      sync: (_, context) => (context.key === 'bad' ? Promise.reject(new PermanentError('Broken')) : undefined),
    }),
    provide(leadership, { value: { join } }),
  );
  candidate.promote(term);
  await degraded('True');

  await candidate.demote(term, 'drain');
  changes.next({ type: 'deleted', old: bad });
  candidate.promote(term);

  await degraded('False');
});
