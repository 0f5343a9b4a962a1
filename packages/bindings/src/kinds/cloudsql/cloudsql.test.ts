import { describe, expect, it } from 'vitest';
import { project } from './project.js';
import { validate } from './validate.js';

const binding = (spec) => ({ spec: { instance: 'shop:eu:orders', secret: { name: 'login' }, ...spec } });
const long = `shop:eu:${'x'.repeat(70)}`;

describe('project', () => {
  it('shows the key to the proxy only, and the login to the application', () => {
    const { volumes, mounts, sidecars } = project(binding());
    const files = (list) =>
      list.flatMap(({ name, mountPath }) =>
        (volumes.find((volume) => volume.name === name).secret?.items ?? []).map(({ path }) => `${mountPath}/${path}`),
      );
    expect(files(mounts)).toEqual([
      '/var/bindings/cloudsql/secrets/username',
      '/var/bindings/cloudsql/secrets/password',
    ]);
    expect(files(sidecars[0].volumeMounts)).toEqual(['/var/bindings/cloudsql/secrets/credentials.json']);
    expect(sidecars[0].args).toContain('--credentials-file=/var/bindings/cloudsql/secrets/credentials.json');
    expect(mounts.map(({ name }) => name)).toEqual(['cloudsql-credentials-binding', 'cloudsql-socket-binding']);
  });

  it.each([
    [{}, ['shop:eu:orders?port=3306', 'shop:eu:orders?unix-socket=/var/bindings/cloudsql/socket']],
    [{ proxy: { port: 5432, unixSocket: false } }, ['shop:eu:orders?port=5432']],
    [{ instance: long }, [`${long}?port=3306`]],
  ])('listens as %j says', (spec, listeners) => {
    expect(project(binding(spec)).sidecars[0].args.filter((arg) => !arg.startsWith('--'))).toEqual(listeners);
  });

  it('takes the image, health port and resources from the binding', () => {
    const proxy = { image: 'mirror/proxy:2', healthPort: 9000, resources: { limits: { cpu: 1 } } };
    expect(project(binding({ proxy })).sidecars[0]).toMatchObject({
      image: 'mirror/proxy:2',
      args: expect.arrayContaining(['--http-port=9000']),
      startupProbe: { httpGet: { port: 9000 } },
      resources: { limits: { cpu: '1' } },
    });
  });
});

describe('validate', () => {
  it.each([{}, { instance: 'example.com:shop:eu:orders' }, { secret: { name: 'a.b' } }, { instance: long }])(
    'accepts %j',
    (spec) => {
      expect(validate(binding(spec))).toEqual([]);
    },
  );

  it.each([
    ...['a:b', '::', 'a:b:c:d', 'a:b:c?port=1', '-a:b:c', 'a:b:$(X)', 'a:b:c\n'].map((instance) => [
      { instance },
      'spec.instance',
    ]),
    [{ secret: { name: '' } }, 'spec.secret.name'],
    [{ proxy: { image: '' } }, 'spec.proxy.image'],
    [{ proxy: { port: 9801 } }, 'spec.proxy.port'],
    [{ instance: long, proxy: { unixSocket: true } }, 'spec.proxy.unixSocket'],
    [{ proxy: { resources: { limits: { cpu: 'lots' } } } }, 'spec.proxy.resources.limits.cpu'],
    [{ proxy: { resources: { limits: { mem: '1Gi' } } } }, 'spec.proxy.resources.limits.mem'],
    [{ proxy: { resources: { requests: { cpu: 2 }, limits: { cpu: '1500m' } } } }, 'spec.proxy.resources.requests.cpu'],
  ])('refuses %j at %s', (spec, path) => {
    expect(validate(binding(spec))).toEqual([{ path, message: expect.stringMatching(/^must /) }]);
  });
});
