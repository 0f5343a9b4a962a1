// Runs examples/kafka against a local control plane and an Apache Kafka broker.
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { messageOf } from '@keelson/kube';
import { eventually, startControlPlane, type ControlPlane } from '@keelson/testing';
import { freePort } from '../packages/testing/src/process/ports.js';
import { hasExited, Sandbox } from '../packages/testing/src/process/sandbox.js';
import { buildBinary } from './binaries.js';
import { step } from './demo-story.js';
import { startKafkaBroker } from './kafka-broker.js';
import { findNode24 } from './tools.js';
import { repository } from './workspace.js';

const sample = join(repository, 'examples/kafka/sample.yaml');
const EVENTING = '--namespace=knative-eventing';

/** Makes what an installation of the data plane would have. */
async function configure(plane: ControlPlane, servers: string): Promise<void> {
  const data = [`bootstrap.servers=${servers}`, 'default.topic.partitions=4', 'default.topic.replication.factor=1'];
  const literals = data.map((entry) => `--from-literal=${entry}`);
  await plane.kubectl(['create', 'namespace', 'knative-eventing']);
  await plane.kubectl(['create', 'configmap', 'kafka-broker-config', EVENTING, ...literals]);
  await plane.kubectl(['create', 'configmap', 'config-kafka-broker-data-plane', EVENTING]);
}

async function startKafkaControllers(sandbox: Sandbox, plane: ControlPlane, log: string[]): Promise<void> {
  const [binary, port] = [await buildBinary('keelson-kafka'), await freePort()];
  const flags = ['--local', '--no-data-plane-check', `--kubeconfig=${plane.kubeconfig}`, `--port=${port}`];
  const child = sandbox.spawn(findNode24(), [binary, ...flags]);
  createInterface({ input: child.stderr }).on('line', (line) => log.push(line));
  await eventually(async () => {
    const response = hasExited(child) ? undefined : await fetch(`http://127.0.0.1:${port}/readyz`);
    if (response && !response.ok) throw new Error(`keelson-kafka is not ready: ${await response.text()}`);
  });
  if (hasExited(child)) throw new Error('keelson-kafka ended before it was ready.');
}

async function showSample(plane: ControlPlane): Promise<void> {
  const show = async (...args: string[]): Promise<void> => console.log((await plane.kubectl(args)).trimEnd());
  step('Apply examples/kafka/sample.yaml');
  await show('apply', '-f', sample);
  await plane.kubectl(['wait', '--for=condition=Ready', 'broker/orders', 'trigger/billing']);
  await show('get', 'brokers,triggers');
  step('The contract that the data plane would mount');
  const output = '--output=jsonpath={.binaryData.data}';
  const data = await plane.kubectl(['get', 'configmap', 'kafka-broker-brokers-triggers', EVENTING, output]);
  console.log(JSON.stringify(JSON.parse(Buffer.from(data, 'base64').toString()), undefined, 2));
}

async function demo(log: string[]): Promise<void> {
  const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;
  step('Start etcd, kube-apiserver and Kafka');
  const ends: (() => Promise<void>)[] = [];
  try {
    const kafka = await startKafkaBroker();
    ends.push(() => kafka.stop());
    const plane = await startControlPlane();
    ends.push(() => plane.stop());
    const sandbox = await Sandbox.open();
    ends.push(() => sandbox.close());
    await configure(plane, kafka.servers.plain);
    step('Start keelson-kafka --local --no-data-plane-check');
    await startKafkaControllers(sandbox, plane, log);
    await showSample(plane);
    if (!keep) return step('Done. To look around yourself: npm run demo:kafka -- --keep');

    const interrupted = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
    step('Still running. In another terminal:');
    console.log(`export KUBECONFIG=${plane.kubeconfig}\n${plane.kubectlPath} get triggers\n\nCtrl-C stops it.`);
    await Promise.race([interrupted, plane.crashed.then((error) => Promise.reject(error))]);
  } finally {
    for (const end of ends.toReversed()) await end();
  }
}

const log: string[] = [];
await demo(log).catch((error: unknown) => {
  console.error(`\nThe demo failed: ${messageOf(error)}`);
  if (log.length > 0) console.error(`\nThe log of keelson-kafka ends:\n${log.slice(-20).join('\n')}`);
  process.exitCode = 1;
});
