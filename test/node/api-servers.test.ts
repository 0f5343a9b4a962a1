// Two API servers that the cluster lists, of which the second can be kept from hearing of webhook configurations.
import { GoogleCloudSQLBinding } from '@keelson/bindings';
import { Cluster, connect } from '@keelson/kube';
import { EndpointSlice, Job } from '@keelson/kube/kinds';
import { expect, it, onTestFinished } from 'vitest';
import { binding, job, labelled, secret } from '../bindings/fixtures/objects.js';
import { hasProxy } from '../bindings/fixtures/world.js';
import { keelsonImage } from './support/images.js';
import { SYSTEM, useNode } from './support/use-node.js';

const admin = useNode(keelsonImage);

const RELAY_TO_ETCD = `
const { connect, createServer } = require('node:net');
require('node:fs').writeFileSync('/run/relay.pid', String(process.pid));
createServer((client) => require('node:stream').pipeline(client, connect(2379, '127.0.0.1'), client, () => {})).listen(2400, '127.0.0.1');`;

it('stores a binding of Jobs only once every API server would bind them', async () => {
  const { node, cluster } = admin;
  await admin.install('config/bindings');
  // The program writes its webhook configuration through the first, as it must while the second's way to etcd is held.
  await admin.shell(
    `kubectl set env deployment/keelson-bindings --namespace=${SYSTEM} KUBERNETES_SERVICE_HOST=${node.address} KUBERNETES_SERVICE_PORT=6443`,
  );
  node.startProcess(process.execPath, ['--eval', RELAY_TO_ETCD]);
  const kubeconfig = await node.addApiServer([
    '--etcd-servers-overrides=admissionregistration.k8s.io/mutatingwebhookconfigurations#http://127.0.0.1:2400',
  ]);
  const second = new Cluster({ transport: connect({ kubeconfig }) });
  onTestFinished(() => second.close());
  await expect
    .poll(async () => (await cluster.client(EndpointSlice).get({ namespace: 'default', name: 'kubernetes' })).endpoints)
    .toHaveLength(2);
  await admin.rolledOut(SYSTEM, 'keelson-bindings');
  await admin.apply('batch', secret());
  const inBatch = (object) => ({ ...object, metadata: { ...object.metadata, namespace: 'batch' } });
  const bind = () =>
    cluster.client(GoogleCloudSQLBinding).create(inBatch(binding('db', labelled({}, 'Job', 'batch/v1'))));
  const signalRelay = (signal) => node.run('sh', ['-c', `kill -${signal} "$(cat /run/relay.pid)"`]);

  await signalRelay('STOP');
  await expect(bind()).rejects.toMatchObject({
    code: 429,
    message: expect.stringContaining('An API server does not yet send'),
  });

  await signalRelay('CONT');
  await bind();
  expect(hasProxy(await second.client(Job).create(inBatch(job('migrate'))))).toBe(true);
});
