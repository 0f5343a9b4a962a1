import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { findPrograms } from './find.js';
import { machine, programsIn } from './fixtures/machine.js';

it('looks in KUBEBUILDER_ASSETS, then on PATH, then in the cache', async () => {
  const { root, host, publish, cache } = await machine({
    ...programsIn('assets', '1.31.0', ['kube-apiserver']),
    ...programsIn('bin', '1.31.2', ['kube-apiserver', 'etcd']),
  });
  await publish('1.31.4');
  host.env.KUBEBUILDER_ASSETS = `${root}/assets`;
  expect(await findPrograms({}, host)).toEqual({
    'kube-apiserver': `${root}/assets/kube-apiserver`,
    etcd: `${root}/bin/etcd`,
    kubectl: `${cache('1.31')}/kubectl`,
  });
});

it('fetches nothing when all is installed', async () => {
  const { root, host, requests } = await machine(programsIn('bin', '1.30.1'));
  expect((await findPrograms({}, host)).kubectl).toBe(`${root}/bin/kubectl`);
  expect(requests).toEqual([]);
});

it('passes over programs of another version than the one asked for', async () => {
  const { root, host, publish, cache } = await machine(programsIn('bin', '1.34.0'));
  await publish('1.29.4');
  host.env.KEELSON_KUBERNETES_VERSION = 'v1.29';
  expect((await findPrograms({}, host))['kube-apiserver']).toBe(`${cache('1.29')}/kube-apiserver`);
  expect((await findPrograms({ version: '1.34' }, host))['kube-apiserver']).toBe(`${root}/bin/kube-apiserver`);
});

it('does not let a stray kubectl choose the version', async () => {
  const { host, publish, cache } = await machine(programsIn('bin', '1.25.0', ['kubectl']));
  await publish('1.34.0');
  expect((await findPrograms({}, host)).kubectl).toBe(`${cache()}/kubectl`);
});

it.each(['1.34.3', 'latest', '../1.34'])('refuses the version %s', async (version) => {
  await expect(findPrograms({ version }, (await machine()).host)).rejects.toThrow('not a minor version');
});

it('refuses a KUBEBUILDER_ASSETS without an API server', async () => {
  const { root, host } = await machine(programsIn('bin', '1.34.0'));
  host.env.KUBEBUILDER_ASSETS = root;
  await expect(findPrograms({}, host)).rejects.toThrow(`KUBEBUILDER_ASSETS is ${root}, which has no`);
});

it.each(['micromamba', 'mamba', 'conda'])('fills the cache from conda-forge alone with %s', async (conda) => {
  const { host, requests, cache, cached } = await machine({
    [`bin/${conda}`]: `#!/bin/sh
      all="$*"
      while [ "$1" != --prefix ]; do shift; done
      /bin/mkdir -p "$2/bin" && cd "$2/bin"
      for name in etcd kubectl kube-apiserver kube-controller-manager kubelet; do echo "$all" >$name; done
      /bin/chmod +x *`,
  });
  await findPrograms({}, host);
  expect(await cached()).toEqual(['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl']);
  expect(await readFile(`${cache()}/etcd`, 'utf8')).toContain(
    '--override-channels --channel conda-forge kubernetes-server=1.34',
  );
  expect(requests).toEqual([]);
});

it('says why conda failed, and downloads instead', async () => {
  const { host, publish, printed, cached } = await machine({ 'bin/conda': '#!/bin/sh\necho offline >&2; exit 1' });
  await publish('1.34.0');
  await findPrograms({}, host);
  expect(printed.join('')).toMatch(/offline\nTrying the release downloads/);
  expect(await cached()).toEqual(['etcd', 'kube-apiserver', 'kubectl']);
});
