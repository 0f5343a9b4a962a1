// Asks the servers for their state, and gives them commands, through `valkey-cli` in their Pods.
import { KeelsonError, type Frozen, type PodClientWith } from 'keelson';
import type { Pod } from 'keelson/kinds';

type Exec = PodClientWith<'exec'>;

export interface Server {
  readonly name: string;
  readonly ip: string;
  readonly isPrimary: boolean;
  /** The address of the server that a replica is told to follow, and whether it has that one's data. */
  readonly follows: string | undefined;
  readonly inSync: boolean;
  /** A primary that is handing over to a replica. */
  readonly isHandingOver: boolean;
  readonly hasKeys: boolean;
  /** How many bytes of the replication stream it has. */
  readonly offset: number;
  send(...command: string[]): Promise<unknown>;
}

export const isReady = ({ status }: Frozen<Pod>): boolean =>
  !!status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True');

async function cli(client: Exec, { metadata }: Frozen<Pod>, command: string[], stdin?: string): Promise<string> {
  const { stdout, exitCode } = await client.exec(metadata, ['valkey-cli', '-e', '-t', '5', ...command], {
    container: 'valkey',
    stdin,
  });
  if (exitCode !== 0)
    throw new KeelsonError(`The server in ${metadata.name} has refused ${command[0] ?? 'a command'}.`);
  return stdout;
}

/**
 * A server that started before the Secret was changed is given the new password too, so that all can follow each other.
 * That goes to standard input, which the API server's audit log does not record.
 */
export async function serverIn(client: Exec, pod: Frozen<Pod>, password: string): Promise<Server> {
  const commands = [
    `ACL SETUSER default ${JSON.stringify(`>${password}`)}`,
    `CONFIG SET primaryauth ${JSON.stringify(password)}`,
    'INFO replication keyspace',
    'QUIT',
  ];
  const text = await cli(client, pod, [], `${commands.join('\n')}\n`);
  const info = new Map(Array.from(text.matchAll(/^(\w+):(.*?)\r?$/gm), ([, key, value]) => [key, value]));
  if (!info.has('role')) throw new KeelsonError(`The server in ${pod.metadata.name} does not answer.`);
  return {
    name: pod.metadata.name,
    ip: pod.status?.podIP ?? '',
    isPrimary: info.get('role') === 'master',
    follows: info.get('master_host'),
    inSync: info.get('master_link_status') === 'up',
    isHandingOver: info.get('master_failover_state') !== 'no-failover',
    hasKeys: /^db\d+:/m.test(text),
    offset: Number(info.get('master_repl_offset')),
    send: (...command) => cli(client, pod, command),
  };
}

/** The primary that is at work: the recorded one, or one that it has handed over to. */
export function currentPrimary(servers: readonly Server[], recorded: string | undefined): Server | undefined {
  const primaries = servers.filter(({ isPrimary }) => isPrimary);
  const predecessor = servers.find(({ name }) => name === recorded);
  return primaries.find(({ name }) => name === recorded) ?? primaries.find(({ ip }) => ip === predecessor?.follows);
}

/** The server with the newest data. There is none if a server that cannot be asked may well have newer. */
export function successor(
  servers: readonly Server[],
  expected: number,
  recorded: string | undefined,
): Server | undefined {
  const [best] = servers.toSorted(
    (a, b) =>
      Number(b.hasKeys) - Number(a.hasKeys) ||
      b.offset - a.offset ||
      Number(b.name === recorded) - Number(a.name === recorded),
  );
  const hasData = !!best && (best.hasKeys || best.offset > 0);
  // Only the recorded primary may be missing, since it is the one that has failed.
  const others = servers.filter(({ name }) => name !== recorded);
  return servers.length >= expected || (hasData && others.length >= expected - 1) ? best : undefined;
}
