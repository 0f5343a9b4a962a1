import 'reflect-metadata';
import { webcrypto } from 'node:crypto';
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from '@peculiar/x509';
import { describe, expect, it } from 'vitest';
import { edgesOf, graphOf, idOf, object, trimmed, vertex } from './fixtures/garden.js';

const ref = (name) => ({ namespace: 'garden', name });
const secret = (name) => ({ apiVersion: 'v1', kind: 'Secret', ...ref(name) });
const identity = (name) => ({ apiVersion: 'security.gardener.cloud/v1alpha1', kind: 'WorkloadIdentity', ...ref(name) });
const internal = (name) => ({ apiVersion: 'core.gardener.cloud/v1beta1', kind: 'InternalSecret', ...ref(name) });
const secrets = (...names) => names.map((name) => `Secret:garden/${name}`);
const resource = (apiVersion, kind, name) => ({ resourceRef: { apiVersion, kind, name } });
const helm = { ociRepository: { pullSecretRef: { name: 'pull' }, caBundleSecretRef: { name: 'ca' } } };

const OF_SEED = ['Namespace:seed-a', 'ConfigMap:kube-system/cluster-identity', 'Lease:gardener-system-seed-lease/a'];
const OF_SHOOT = [
  'Namespace:dev',
  'ShootState:dev/s',
  ...['ca-cluster', 'ssh-keypair', 'ssh-keypair.old', 'monitoring'].map((end) => `Secret:dev/s.${end}`),
  'InternalSecret:dev/s.ca-client',
  'ConfigMap:dev/s.ca-cluster',
  'ConfigMap:dev/s.ca-kubelet',
];

const rows = [
  { title: 'a bare Seed', of: object('Seed', 'a'), from: OF_SEED },
  {
    title: 'a Seed with a UID',
    of: object('Seed', 'a', { metadata: { uid: 'u' } }),
    from: [...OF_SEED, 'Cleanup:BackupBucket:u'],
  },
  {
    title: 'a Seed with resources',
    of: object('Seed', 'a', { spec: { resources: [resource('v1', 'Secret', 'r'), resource('v1', 'ConfigMap', 'r')] } }),
    from: [...OF_SEED, 'Secret:garden/r', 'ConfigMap:garden/r'],
  },
  {
    title: 'a Seed with credentialsRefs',
    of: object('Seed', 'a', {
      spec: {
        backup: { credentialsRef: identity('b') },
        dns: {
          provider: { credentialsRef: secret('p') },
          internal: { credentialsRef: secret('i') },
          defaults: [{ credentialsRef: secret('d') }, { credentialsRef: secret('e') }],
        },
      },
    }),
    from: [...OF_SEED, 'WorkloadIdentity:garden/b', ...secrets('p', 'i', 'd', 'e')],
  },
  {
    title: 'a Seed whose reference has no namespace',
    of: object('Seed', 'a', { spec: { backup: { credentialsRef: { ...secret('k'), namespace: undefined } } } }),
    from: OF_SEED,
  },
  {
    title: 'a Shoot with nulls',
    of: object('Shoot', 'dev/s', { spec: { dns: null, resources: [null] }, status: null }),
    from: OF_SHOOT,
  },
  {
    title: 'a Shoot on the move',
    of: object('Shoot', 'dev/s', {
      spec: {
        seedName: 'b',
        cloudProfileName: 'aws',
        exposureClassName: 'inner',
        secretBindingName: 'sb',
        dns: { providers: [{ credentialsRef: secret('dns') }, {}] },
        resources: [
          resource('v1', 'Secret', 'r'),
          resource('v1', 'ConfigMap', 'r'),
          resource('v1', 'ServiceAccount', 'no'),
          resource('example.com/v1', 'Secret', 'no'),
        ],
        kubernetes: {
          kubeAPIServer: {
            auditConfig: { auditPolicy: { configMapRef: { name: 'audit' } } },
            structuredAuthentication: { configMapName: 'authn' },
            structuredAuthorization: { configMapName: 'authz', kubeconfigs: [{ secretName: 'hook' }] },
          },
        },
      },
      status: { seedName: 'a' },
    }),
    from: [
      ...OF_SHOOT,
      'CloudProfile:aws',
      'ExposureClass:inner',
      'SecretBinding:dev/sb',
      'Secret:dev/dns',
      'Secret:dev/r',
      'ConfigMap:dev/r',
      'ConfigMap:dev/audit',
      'ConfigMap:dev/authn',
      'ConfigMap:dev/authz',
      'Secret:dev/hook',
    ],
    to: ['Seed:a', 'Seed:b'],
  },
  {
    title: 'a Shoot, whose DNS credentials are always in its own namespace',
    of: object('Shoot', 'dev/s', {
      spec: {
        credentialsBindingName: 'cb',
        cloudProfile: { name: 'aws' },
        dns: { providers: [{ credentialsRef: secret('dns') }] },
      },
    }),
    from: [...OF_SHOOT, 'CredentialsBinding:dev/cb', 'CloudProfile:aws', 'Secret:dev/dns'],
  },
  {
    title: 'a Shoot with a profile of its project',
    of: object('Shoot', 'dev/s', { spec: { cloudProfile: { kind: 'NamespacedCloudProfile', name: 'own' } } }),
    from: [...OF_SHOOT, 'NamespacedCloudProfile:dev/own'],
  },
  { title: 'a SecretBinding', of: object('SecretBinding', 'dev/b', { secretRef: ref('k') }), from: secrets('k') },
  {
    title: 'a SecretBinding whose reference has no namespace',
    of: object('SecretBinding', 'dev/b', { secretRef: { name: 'k', namespace: '' } }),
    from: ['Secret:dev/k'],
  },
  ...[secret('k'), identity('k'), internal('k')].map((credentialsRef) => ({
    title: `a CredentialsBinding to a ${credentialsRef.kind}`,
    of: object('CredentialsBinding', 'dev/b', { credentialsRef }),
    from: [`${credentialsRef.kind}:garden/k`],
  })),
  {
    title: "a CredentialsBinding to another group's Secret",
    of: object('CredentialsBinding', 'dev/b', { credentialsRef: { ...secret('k'), apiVersion: 'example.com/v1' } }),
  },
  { title: 'a Project', of: object('Project', 'p', { spec: { namespace: 'dev' } }), to: ['Namespace:dev'] },
  {
    title: 'a BackupBucket',
    of: object('BackupBucket', 'b', {
      spec: { seedName: 'a', shootRef: ref('s'), credentialsRef: secret('c') },
      status: { generatedSecretRef: ref('g') },
    }),
    from: secrets('c', 'g'),
    to: ['Seed:a', 'Shoot:garden/s'],
  },
  {
    title: 'a BackupEntry',
    of: object('BackupEntry', 'dev/e', {
      metadata: {
        ownerReferences: [
          { kind: 'Other', name: 'o' },
          { kind: 'Shoot', name: 's' },
          { kind: 'Shoot', name: 'second' },
        ],
      },
      spec: { seedName: 'b', bucketName: 'bucket' },
      status: { seedName: 'a' },
    }),
    from: ['BackupBucket:bucket', 'Cleanup:BackupEntry:dev/source-e'],
    to: ['Seed:a', 'Seed:b', 'Shoot:dev/s'],
  },
  { title: 'a Bastion', of: object('Bastion', 'dev/b', { spec: { seedName: 'a' } }), to: ['Seed:a'] },
  {
    title: 'a ControllerInstallation',
    of: object('ControllerInstallation', 'i', {
      spec: { seedRef: { name: 'a' }, registrationRef: { name: 'r' }, deploymentRef: { name: 'd' } },
    }),
    from: ['ControllerRegistration:r', 'ControllerDeployment:d'],
    to: ['Seed:a'],
  },
  {
    title: 'a ManagedSeed',
    of: object('ManagedSeed', 'garden/m', {
      spec: {
        shoot: { name: 's' },
        gardenlet: {
          bootstrap: 'None',
          config: {
            seedConfig: {
              spec: { resources: [resource('v1', 'Secret', 'k')], backup: { credentialsRef: secret('c') } },
            },
          },
        },
      },
    }),
    from: secrets('k', 'c'),
    to: ['Shoot:garden/s', 'Seed:m'],
  },
  {
    title: 'a ManagedSeed without a configuration, outside the garden namespace',
    of: object('ManagedSeed', 'dev/m', { spec: { shoot: { name: 's' }, gardenlet: { bootstrap: 'BootstrapToken' } } }),
    to: ['Shoot:dev/s'],
  },
  {
    title: 'a Gardenlet',
    of: object('Gardenlet', 'garden/a', {
      spec: { config: { seedConfig: { spec: { backup: { credentialsRef: secret('c') } } } }, deployment: { helm } },
    }),
    from: secrets('c', 'pull', 'ca'),
    to: ['Seed:a'],
  },
  {
    title: "a self-hosted Shoot's Gardenlet",
    of: object('Gardenlet', 'garden/self-hosted-shoot-a', { spec: { config: {} } }),
  },
  {
    title: 'a ControllerDeployment',
    of: object('ControllerDeployment', 'd', { helm, resources: [resource('v1', 'ConfigMap', 'values')] }),
    from: [...secrets('pull', 'ca'), 'ConfigMap:garden/values'],
  },
  {
    title: 'a bootstrap ServiceAccount',
    of: object('ServiceAccount', 'garden/gardenlet-bootstrap-m', { secrets: [{ name: 'x' }, { name: 'y' }] }),
    from: secrets('x', 'y'),
  },
  { title: 'any other ServiceAccount', of: object('ServiceAccount', 'garden/default', { secrets: [{ name: 'x' }] }) },
];

it.each(rows)('gives $title its edges, and takes them away with it', ({ of, from = [], to = [] }) => {
  const graph = graphOf([of, of]);
  const want = [...from.map((one) => `${one} > ${idOf(of)}`), ...to.map((one) => `${idOf(of)} > ${one}`)];
  expect(new Set(edgesOf(graph))).toEqual(new Set(want));
  graph.remove(of);
  expect(graph.size).toBe(0);
});

it("relates a Shoot's issuer Secret once its Namespace names the project", () => {
  const metadata = { uid: 'u', annotations: { 'authentication.gardener.cloud/issuer': 'managed' } };
  const graph = graphOf([object('Shoot', 'dev/s', { metadata, spec: { seedName: 'a' } })]);
  const namespace = object('Namespace', 'dev', { metadata: { labels: { 'project.gardener.cloud/name': 'p' } } });
  const isRelated = () => graph.reaches(vertex('Secret:gardener-system-shoot-issuer/p--u'), 'a');
  expect(isRelated()).toBe(false);
  graph.put(trimmed(namespace));
  expect(isRelated()).toBe(true);
  graph.remove(namespace);
  expect(isRelated()).toBe(false);
});

it('keeps only the fields that make edges', () => {
  const shoot = object('Shoot', 'dev/s', {
    metadata: { annotations: { note: 'long' } },
    spec: {
      seedName: 'a',
      provider: { workers: [{}] },
      dns: { providers: [{ credentialsRef: secret('d'), type: 'aws' }] },
    },
    status: { conditions: [] },
  });
  expect({ apiVersion: '', ...trimmed(shoot) }).toEqual(
    object('Shoot', 'dev/s', {
      spec: { seedName: 'a', dns: { providers: [{ credentialsRef: secret('d') }] } },
      status: {},
      metadata: { annotations: {} },
    }),
  );
});

describe('a signing request', () => {
  const usages = ['key encipherment', 'digital signature', 'client auth'];
  const [O, CN] = ['O=gardener.cloud:system:seeds', 'CN=gardener.cloud:system:seed:a'];
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

  it.each([
    { title: 'of a gardenlet', counts: true },
    { title: 'with its usages in another order', usages: usages.toReversed(), counts: true },
    { title: 'with CRLF', edit: (pem) => pem.replaceAll('\n', '\r\n'), counts: true },
    {
      title: 'made with a bootstrap token',
      username: 'system:bootstrap:abc123',
      counts: true,
      more: ['Cleanup:Secret:kube-system/bootstrap-token-abc123 > CertificateSigningRequest:r'],
    },
    { title: 'with one more usage', usages: [...usages, 'server auth'] },
    { title: 'with a usage twice', usages: ['client auth', 'client auth', 'digital signature'] },
    { title: 'with one more group', name: `${O}, O=system:masters, ${CN}` },
    { title: 'of another group', name: `O=other, ${CN}` },
    { title: 'of another user', name: `${O}, CN=a` },
    { title: 'whose last common name is another', name: `${O}, ${CN}, CN=admin` },
    { title: 'with a DNS name', alternative: { type: 'dns', value: 'example.com' } },
    { title: 'with an email address', alternative: { type: 'email', value: 'a@example.com' } },
    { title: 'with an IP address', alternative: { type: 'ip', value: '127.0.0.1' } },
    { title: 'that is not PEM', edit: () => 'text' },
    { title: 'that is cut short', edit: (pem) => pem.replace(/\n.*\n(?=-----END)/, '\n') },
  ])('$title', async (row) => {
    const made = await Pkcs10CertificateRequestGenerator.create(
      {
        name: row.name ?? `${O}, ${CN}`,
        keys: await webcrypto.subtle.generateKey(algorithm, false, ['sign', 'verify']),
        signingAlgorithm: algorithm,
        extensions: row.alternative ? [new SubjectAlternativeNameExtension([row.alternative])] : [],
      },
      webcrypto,
    );
    const request = Buffer.from((row.edit ?? String)(made.toString('pem'))).toString('base64');
    const graph = graphOf([
      object('CertificateSigningRequest', 'r', {
        spec: { request, usages: row.usages ?? usages, username: row.username },
      }),
    ]);
    expect(edgesOf(graph)).toEqual(row.counts ? ['CertificateSigningRequest:r > Seed:a', ...(row.more ?? [])] : []);
  });
});
