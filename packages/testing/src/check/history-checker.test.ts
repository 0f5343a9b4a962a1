import { ConfigMap, Secret } from '@keelson/kube/kinds';
import { reconcilerFor, requeueAfter } from '@keelson/reconciler';
import { lister } from '@keelson/tracker';
import { expect, it } from 'vitest';
import { HistoryChecker } from './history-checker.js';
import { namesDeletedObject } from './steps.js';

const key = (name) => ({ namespace: 'default', name });
const create = (kind, name, more = {}) => ({
  verb: 'create',
  kind,
  object: { apiVersion: 'v1', kind: kind.kind, metadata: key(name), ...more },
  waits: false,
});
const [secret, user] = [create(Secret, 'login'), create(ConfigMap, 'app', { data: { secret: 'login' } })];
const [deletion, settle] = [{ verb: 'delete', kind: Secret, key: key('login') }, { verb: 'settle' }];

it.each([
  { title: 'a create that names it', steps: [deletion, user], races: true },
  {
    title: 'an edit that names it',
    steps: [deletion, { verb: 'patch', kind: ConfigMap, patch: user.object }],
    races: true,
  },
  { title: 'a create that names another', steps: [deletion, create(ConfigMap, 'login')], races: false },
  { title: 'a create once all has settled', steps: [deletion, settle, user], races: false },
  { title: 'a create once it is made again', steps: [deletion, secret, user], races: false },
])('tells whether $title races a deletion', ({ steps, races }) => {
  expect(namesDeletedObject(steps)).toBe(races);
});

it('raises no alarm for a finalizer that holds an object which came into use while it was being deleted', async () => {
  const protection = reconcilerFor(Secret)({
    finalizer: 'example.com/in-use',
    inject: { maps: lister(ConfigMap) },
    reconcile() {},
    finalize: ({ metadata }, { maps }) =>
      maps.list().some(({ data }) => data?.secret === metadata.name) ? requeueAfter(3_600_000) : undefined,
  });
  const checker = await HistoryChecker.of({ controllers: protection }, [secret.object, user.object]);
  const steps = [secret, settle, deletion, user];

  const finding = await checker.findingIn({ steps, fresh: [user] }, () => [1001, 1002, 1003, 1004, 1005, 1006]);

  expect(finding?.failure.message).toBeUndefined();
});
