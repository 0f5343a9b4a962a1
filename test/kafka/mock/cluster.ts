import { createInterface } from 'node:readline';
import { KeelsonError } from '@keelson/kube';
import { run } from '../../../packages/testing/src/process/run.js';
import { Sandbox } from '../../../packages/testing/src/process/sandbox.js';
import { findKcat } from '../../../scripts/tools.js';

export interface MockKafka {
  /** As in `bootstrap.servers`. */
  readonly bootstrapServers: string;
  /** Makes a topic of four partitions. */
  addTopic(this: void, name: string): Promise<void>;
  produce(this: void, topic: string, partition: number, count: number): Promise<void>;
  stop(this: void): Promise<void>;
}

/** Starts librdkafka's mock cluster on loopback. It answers neither CreateTopics, DeleteTopics nor DeleteGroups. */
export async function startMockKafka(brokers = 1): Promise<MockKafka> {
  const kcat = findKcat();
  const sandbox = await Sandbox.open();
  // The cluster lives in a producer that waits for input. kcat insists on an address, which the mock's replaces.
  const host = sandbox.spawn(kcat, ['-P', '-b', '127.0.0.1:1', '-t', 'host', '-X', `test.mock.num.brokers=${brokers}`]);
  const said: string[] = [];
  const bootstrapServers = await new Promise<string | undefined>((resolve) => {
    const lines = createInterface(host.stderr).on('close', () => resolve(undefined));
    lines.on('line', (line) => {
      said.push(line);
      const address = /replaced with (\S+)/.exec(line)?.[1];
      if (address) resolve(address);
    });
  });
  if (!bootstrapServers) {
    await sandbox.close();
    throw new KeelsonError(`${kcat} started no mock cluster. It needs librdkafka 1.4 or later.\n${said.join('\n')}`);
  }
  const call = async (args: string[], input?: string): Promise<void> =>
    void (await run(sandbox, kcat, ['-b', bootstrapServers, ...args], { input }));
  return {
    bootstrapServers,
    addTopic: (name) => call(['-L', '-t', name, '-X', 'allow.auto.create.topics=true']),
    produce: (topic, partition, count) => call(['-P', '-t', topic, '-p', `${partition}`], 'event\n'.repeat(count)),
    stop: () => sandbox.close(),
  };
}
