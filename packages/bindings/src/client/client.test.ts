import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { beforeEach, describe, expect, it } from 'vitest';
import { project } from '../kinds/cloudsql/project.js';
import { secretFiles } from '../kinds/credentials/secret-files.js';
import * as client from './index.js';

let root;
let versions = 0;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'keelson-client-'));
  return () => rmSync(root, { recursive: true });
});

/** Writes a volume, or its next version, as the kubelet does. */
function mount(path, files) {
  const at = (...names) => join(root, path, ...names);
  const version = `..${versions++}`;
  mkdirSync(at(version), { recursive: true });
  for (const [key, value] of Object.entries(files)) {
    writeFileSync(at(version, key), value);
    rmSync(at(key), { force: true });
    symlinkSync(`..data/${key}`, at(key));
  }
  symlinkSync(version, at('..next'));
  renameSync(at('..next'), at('..data'));
}

const spec = { secret: { name: 's' }, instance: 'a:b:c' };
const pathOf = (service) => secretFiles(service).project({ spec }).mounts[0].mountPath;
const failure = (code, text) => ({ name: 'BindingError', code, message: expect.stringContaining(text) });

describe('credentials', () => {
  const app = { consumerKey: 'k', consumerSecretKey: 's' };
  const user = { ...app, accessToken: 't', accessSecret: 'a' };

  it.each([
    ['githubToken', 'github', { accessToken: 'abc\n' }, 'abc'],
    ['slackToken', 'slack', { token: '\uFEFF abc\r\n' }, 'abc'],
    ['sqlConnectionString', 'sql', { connectionstr: 'host=a user=b\n' }, 'host=a user=b'],
    ['twitterApp', 'twitter', app, app],
    ['twitterUser', 'twitter', { ...user, accessSecret: 'a\n' }, user],
  ])('%s reads where the binding mounts, and trims', async (name, service, files, wanted) => {
    mount(pathOf(service), files);
    expect(await client[name]({ root })).toEqual(wanted);
  });

  it("keeps a password's spaces, and gives bytes as they are", async () => {
    mount(project({ spec }).mounts[0].mountPath, { username: 'me\n', password: ' p w \r\n' });
    expect(await client.cloudSqlLogin({ root })).toEqual({ username: 'me', password: ' p w ' });
    expect(await client.filesOf('GoogleCloudSQLBinding', { root }).bytes('username')).toEqual(Buffer.from('me\n'));
  });

  it('follows rotation, and never mixes two versions', async () => {
    const rotate = (version) => mount(pathOf('twitter'), { consumerKey: version, consumerSecretKey: version });
    rotate('0');
    for (let version = 1; version <= 20; version++) {
      const reading = client.twitterApp({ root });
      for (let turn = 0; turn < version; turn++) await new Promise(setImmediate);
      const old = join(root, pathOf('twitter'), `..${versions - 1}`);
      rotate(String(version));
      rmSync(old, { recursive: true });
      const { consumerKey, consumerSecretKey } = await reading;
      expect(consumerSecretKey).toBe(consumerKey);
      expect((await client.twitterApp({ root })).consumerKey).toBe(String(version));
    }
  });

  it('names what is missing, and no value', async () => {
    await expect(client.twitterUser({ root })).rejects.toMatchObject(failure('NotBound', 'Create a TwitterBinding'));
    mount(pathOf('twitter'), { consumerKey: 'hunter2', consumerSecretKey: '\n' });
    const error = await client.twitterUser({ root }).catch((thrown) => thrown);
    expect(error).toMatchObject(failure('KeyMissing', 'lacks accessToken and accessSecret; it has consumerKey, c'));
    expect(error.message).not.toContain('hunter2');
    await expect(client.twitterApp({ root })).rejects.toMatchObject(failure('KeyMissing', 'SecretKey is empty'));
    expect(() => client.filesOf('github')).toThrow('Use one of GithubBinding');
  });

  it.each(['../slack/token', '/token', 'a/b', 'a\\b', '..', '.', '..data', '', 'a\0', 'a\n'])(
    'refuses the key %j',
    async (key) => {
      mount(pathOf('github'), { a: 'x' });
      mount(pathOf('slack'), { token: 'x' });
      const files = client.filesOf('GithubBinding', { root });
      await expect(files.get(key)).rejects.toMatchObject(failure('Invalid', 'is no key'));
      await expect(files.find(key)).rejects.toMatchObject(failure('Invalid', 'is no key'));
    },
  );
});

describe('sink', () => {
  const K_SINK = 'https://broker.example/a';

  it('reads the variables, the trust bundles and the present token', async () => {
    const bare = await client.sink({ root, env: { K_SINK, K_CE_OVERRIDES: '' } });
    expect(bare).toEqual({ url: K_SINK, extensions: {}, caCerts: [], token: undefined });
    const env = { K_SINK, K_CE_OVERRIDES: '{"extensions":{"team":"a"}}', K_CA_CERTS: 'OWN' };
    mount('knative-custom-certs', { 'b.pem': 'B\n', 'a.pem': 'A' });
    for (const token of ['first', 'second']) {
      mount('oidc', { token: `${token}\n` });
      const wanted = { url: K_SINK, extensions: { team: 'a' }, caCerts: ['OWN', 'A', 'B'], token };
      expect(await client.sink({ root, env })).toEqual(wanted);
    }
  });

  it.each([
    [{}, 'NotBound', 'K_SINK is not set'],
    [{ K_SINK: 'broker' }, 'Invalid', 'K_SINK is no URL'],
    ...['{', '[]', '{"extensions":{"a":1}}'].map((text) => [
      { K_SINK, K_CE_OVERRIDES: text },
      'Invalid',
      'K_CE_OVERRIDES',
    ]),
  ])('refuses %j', (env, code, text) => expect(client.sink({ root, env })).rejects.toMatchObject(failure(code, text)));
});

describe('services', () => {
  it('are the directories that have a type', async () => {
    const options = { root, env: { SERVICE_BINDING_ROOT: '/bindings' } };
    mount('bindings/orders', { type: 'mysql\n', provider: 'acme', host: 'db\n' });
    mount('bindings/users', { type: 'mysql' });
    mount('bindings/untyped', { host: 'x' });
    writeFileSync(join(root, 'bindings/stray'), '');
    expect((await client.services({}, options)).map(({ name }) => name)).toEqual(['orders', 'users']);
    const { files } = await client.service({ type: 'mysql', provider: 'acme' }, options);
    expect([await files.keys(), await files.get('host')]).toEqual([['host', 'provider', 'type'], 'db']);

    await expect(client.service({ type: 'mysql' }, options)).rejects.toThrow('Ask for one by name');
    await expect(client.service({ name: '../x' }, options)).rejects.toThrow('has orders (mysql), users (mysql)');
    await expect(client.service({}, { env: {} })).rejects.toThrow('SERVICE_BINDING_ROOT is not set');
  });
});

it('loads nothing but its own folder and Node', async () => {
  const repository = resolve(import.meta.dirname, '../../../..');
  const { metafile } = await build({
    stdin: { contents: "export * from 'keelson/bindings/client';", resolveDir: repository },
    absWorkingDir: repository,
    conditions: ['keelson-source'],
    platform: 'node',
    bundle: true,
    write: false,
    metafile: true,
  });
  const outside = Object.keys(metafile.inputs).filter((path) => !path.startsWith('packages/bindings/src/client/'));
  expect(outside).toEqual(['src/bindings-client.ts', '<stdin>']);
});
