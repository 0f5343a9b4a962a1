import { expect, it } from 'vitest';
import { secretOriginal } from '../../bind/fixtures/originals.js';
import { deployment, edit, podOf } from '../../bind/fixtures/workloads.js';
import { bind } from '../../bind/index.js';
import { secretFiles } from './secret-files.js';

it.each(['sql', 'github', 'slack', 'twitter'])('gives pods what the original %s binding does', (service) => {
  const workload = deployment({ initContainers: [{ name: 'migrate' }] });
  const projection = secretFiles(service).project({ spec: { secret: { name: 'login' } } });
  const bound = bind(workload, [{ id: service, projection }]).workload;
  const stored = edit(bound, (pod) => (pod.volumes[0].secret.defaultMode = 420));
  expect(podOf(stored)).toEqual(podOf(edit(workload, secretOriginal(service))));
});

it.each([undefined, null, 'login', {}, { name: '' }, { name: 7 }, { name: 'a/b' }])(
  'refuses the secret %j',
  (secret) => {
    expect(secretFiles('sql').validate({ spec: { secret } })).toMatchObject([{ path: 'spec.secret.name' }]);
  },
);
