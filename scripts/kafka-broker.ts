// One node of Apache Kafka in KRaft mode, for tests and the demo.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { freePort } from '../packages/testing/src/process/ports.js';
import { run } from '../packages/testing/src/process/run.js';
import { Sandbox } from '../packages/testing/src/process/sandbox.js';
import { startServer, type Server } from '../packages/testing/src/process/server.js';
import { findKafka } from './tools.js';

const PROTOCOLS = { plain: 'PLAINTEXT', tls: 'SSL', mtls: 'SSL', sasl: 'SASL_PLAINTEXT', sasltls: 'SASL_SSL' };
type Listener = keyof typeof PROTOCOLS;

/** For a short life on few cores. */
export const JVM_FLAGS = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];

export interface KafkaBrokerOptions {
  /** Default: loopback, at a free port. */
  readonly address?: { readonly host: string; readonly port: number };
  /** Adds the other listeners. `alice` may do everything, by password or certificate, and `guest` nothing. */
  readonly security?: { readonly ca: string; readonly cert: string; readonly key: string; readonly password: string };
}

export interface KafkaBroker {
  /** Each listener's `host:port`. */
  readonly servers: Readonly<Partial<Record<Listener, string>>> & { readonly plain: string };
  /** Kills the broker, and starts it again on its data once `whileDown` has ended. */
  restart(whileDown: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

async function securitySettings(
  folder: string,
  { ca, cert, key, password }: NonNullable<KafkaBrokerOptions['security']>,
): Promise<Record<string, string>> {
  const [keystore, truststore] = [join(folder, 'server.pem'), join(folder, 'ca.pem')];
  await Promise.all([writeFile(keystore, key + cert), writeFile(truststore, ca)]);
  const logins = {
    plain: `plain.PlainLoginModule required user_alice="${password}" user_guest="${password}";`,
    'scram-sha-256': 'scram.ScramLoginModule required;',
    'scram-sha-512': 'scram.ScramLoginModule required;',
  };
  const jaas = ['sasl', 'sasltls'].flatMap((listener) =>
    Object.entries(logins).map(([mechanism, login]): [string, string] => [
      `listener.name.${listener}.${mechanism}.sasl.jaas.config`,
      `org.apache.kafka.common.security.${login}`,
    ]),
  );
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keystore,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': truststore,
    'listener.name.mtls.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': Object.keys(logins).join().toUpperCase(),
    ...Object.fromEntries(jaas),
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS;User:alice;User:CN=alice',
  };
}

export async function startKafkaBroker({ address, security }: KafkaBrokerOptions = {}): Promise<KafkaBroker> {
  const { java, classpath } = findKafka();
  const sandbox = await Sandbox.open();
  const { host, port } = address ?? { host: '127.0.0.1', port: await freePort() };
  const servers: { plain: string } & Partial<Record<Listener, string>> = { plain: `${host}:${port}` };
  for (const name of security ? (['tls', 'mtls', 'sasl', 'sasltls'] as const) : [])
    servers[name] = `${host}:${await freePort()}`;
  const controller = `127.0.0.1:${await freePort()}`;
  const listeners = Object.entries(servers)
    .map(([name, at]) => `${name}://${at}`)
    .join();
  const settings = {
    'node.id': 1,
    'process.roles': 'broker,controller',
    'controller.quorum.voters': `1@${controller}`,
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'PLAIN',
    listeners: `${listeners},controller://${controller}`,
    'advertised.listeners': listeners,
    'listener.security.protocol.map': Object.entries({ ...PROTOCOLS, controller: 'PLAINTEXT' })
      .map((pair) => pair.join(':'))
      .join(),
    'log.dirs': join(sandbox.folder, 'data'),
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': 1,
    'group.initial.rebalance.delay.ms': 0,
    // A broker that was killed can register again only when its old session has ended.
    'broker.session.timeout.ms': 4000,
    'broker.heartbeat.interval.ms': 500,
    ...(security && (await securitySettings(sandbox.folder, security))),
  };
  const file = join(sandbox.folder, 'server.properties');
  await writeFile(
    file,
    Object.entries(settings)
      .map((pair) => pair.join('='))
      .join('\n'),
  );
  const jvm = [...JVM_FLAGS, '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn', '-cp', classpath];
  const scram = security
    ? [256, 512].map((bits) => `--add-scram=SCRAM-SHA-${bits}=[name=alice,password=${security.password}]`)
    : [];
  const probe = async (): Promise<void> => {
    const socket = connect(port, host);
    await once(socket, 'connect');
    socket.destroy();
  };
  const launch = (): Promise<Server> =>
    startServer(sandbox, () => ({ name: 'Kafka', program: java, args: [...jvm, 'kafka.Kafka', file], probe }));
  try {
    const id = `--cluster-id=${randomBytes(16).toString('base64url')}`;
    await run(sandbox, java, [...jvm, 'kafka.tools.StorageTool', 'format', id, `--config=${file}`, ...scram]);
    let server = await launch();
    return {
      servers,
      async restart(whileDown) {
        await server.stop();
        await whileDown();
        server = await launch();
      },
      stop: () => sandbox.close(),
    };
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}
