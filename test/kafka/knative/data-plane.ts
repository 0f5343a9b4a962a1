import { once } from 'node:events';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { ConfigMap } from '@keelson/kube/kinds';
import { freePort } from '../../../packages/testing/src/process/ports.js';
import { Sandbox } from '../../../packages/testing/src/process/sandbox.js';
import { startServer } from '../../../packages/testing/src/process/server.js';
import { JVM_FLAGS } from '../../../scripts/kafka-broker.js';
import { findJava } from '../../../scripts/tools.js';
import { given } from './knative.js';

const namespace = 'knative-eventing';
const API_SERVER = 'kubernetes.default.svc';
export const JWKS_FLAG = `--service-account-jwks-uri=https://${API_SERVER}/openid/v1/jwks`;

/** Runs Knative's receiver and dispatcher on loopback, and keeps their files current as a kubelet would. */
export async function startDataPlane(plane, cluster) {
  const sandbox = await Sandbox.open();
  const file = (path, text) => {
    const whole = join(sandbox.folder, path);
    mkdirSync(join(whole, '..'), { recursive: true });
    writeFileSync(join(sandbox.folder, 'next'), text);
    renameSync(join(sandbox.folder, 'next'), whole);
    return whole;
  };
  const maps = cluster.informer(ConfigMap, { namespace });
  await maps.start();
  const mount = () =>
    file(
      'contract/data',
      Buffer.from(maps.get({ namespace, name: 'kafka-broker-brokers-triggers' }).binaryData.data, 'base64'),
    );
  let isPaused = false;
  const mounting = maps.changes.subscribe(() => isPaused || mount());
  const { data } = maps.get({ namespace, name: 'config-kafka-broker-data-plane' });
  const properties = (name, more = '') => file(name, data[`config-kafka-broker-${name}.properties`] + more);

  // The receiver finds the OIDC issuer at a fixed name and port.
  const relay = createServer((client) => {
    const server = connect(Number(new URL(plane.server).port), '127.0.0.1');
    client
      .on('error', () => server.destroy())
      .pipe(server)
      .on('error', () => client.destroy())
      .pipe(client);
  });
  await once(relay.listen(443, '127.0.0.1').unref(), 'listening');
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'it',
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    clusters: [
      { name: 'it', cluster: { server: `https://${API_SERVER}`, 'certificate-authority': file('ca.crt', plane.ca) } },
    ],
    users: [
      {
        name: 'it',
        user: {
          token: (await plane.kubectl(['create', 'token', 'knative-kafka-broker-data-plane', '-n', namespace])).trim(),
        },
      },
    ],
  };
  const origin = `http://127.0.0.1:${await freePort()}`;
  const env = {
    KUBECONFIG: file('kubeconfig', JSON.stringify(kubeconfig)),
    DATA_PLANE_CONFIG_FILE_PATH: mount(),
    PRODUCER_CONFIG_FILE_PATH: properties('producer'),
    CONSUMER_CONFIG_FILE_PATH: properties('consumer', 'auto.commit.interval.ms=200'),
    WEBCLIENT_CONFIG_FILE_PATH: properties('webclient'),
    HTTPSERVER_CONFIG_FILE_PATH: properties('httpserver', 'host=127.0.0.1'),
    CONFIG_FEATURES_PATH: join(file('features/authentication-oidc', 'enabled'), '..'),
    CONFIG_OBSERVABILITY_PATH: join(file('observability/metrics-protocol', 'none'), '..'),
    METRICS_HOST: '127.0.0.1',
    INGRESS_PORT: new URL(origin).port,
    INGRESS_TLS_PORT: String(await freePort()),
    LIVENESS_PROBE_PATH: '/healthz',
    READINESS_PROBE_PATH: '/readyz',
    SERVICE_NAME: 'data-plane',
    SERVICE_NAMESPACE: namespace,
    EGRESSES_INITIAL_CAPACITY: '20',
    WAIT_STARTUP_SECONDS: '60',
  };
  const names = [
    `-Djdk.net.hosts.file=${file('hosts', `127.0.0.1 localhost ${API_SERVER}`)}`,
    '-Dvertx.disableDnsResolver=true',
  ];
  const logging =
    '<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%msg%n</pattern></encoder></appender><root level="WARN"><appender-ref ref="out"/></root></configuration>';
  const jvm = [...JVM_FLAGS, ...names, `-Dlogback.configurationFile=${file('logback.xml', logging)}`];
  const launch = (name, probe) =>
    startServer(sandbox, () => ({
      name,
      program: findJava(21),
      args: [...jvm, '-jar', given(name)],
      env,
      probe,
    }));
  const servers = await Promise.all([
    launch('KNATIVE_RECEIVER_JAR', () => fetch(`${origin}/readyz`)),
    launch('KNATIVE_DISPATCHER_JAR', () => Promise.resolve()),
  ]);
  for (const { crashed } of servers) void crashed.then((error) => console.error(error.message));
  return {
    origin,
    /** Keeps changes of the contract from the two programs until `work` has ended. */
    async whileBehind(work) {
      isPaused = true;
      await work().finally(() => (isPaused = false));
      mount();
    },
    async stop() {
      mounting.unsubscribe();
      relay.close();
      await Promise.all(servers.map((server) => server.stop()));
      await Promise.all([maps.stop(), sandbox.close()]);
    },
  };
}
