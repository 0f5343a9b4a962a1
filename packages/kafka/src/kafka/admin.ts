import { KeelsonError, type Frozen } from '@keelson/kube';
import type { Secret } from '@keelson/kube/kinds';

/** Which Kafka cluster to talk to, and as whom. */
export interface KafkaCluster {
  /** Each is `host:port`. Their order does not matter. */
  readonly bootstrapServers: readonly string[];
  readonly secret?: Frozen<Secret> | undefined;
}

export interface TopicSpec {
  readonly name: string;
  readonly partitions: number;
  readonly replicationFactor: number;
  readonly config?: Readonly<Record<string, string>> | undefined;
}

export interface CreatedTopic {
  readonly name: string;
  /** Kafka gives each topic a new one, even under a name that was used before. */
  readonly id: string;
}

/**
 * All that the controllers ask of Kafka. Every call is safe to repeat, ends within a deadline, and fails with a
 * `KafkaError` or its signal's reason. For a moment after a cluster was unreachable, calls to it fail at once.
 */
export interface KafkaAdmin {
  /** Fails unless the topic exists, has partitions and is not one of Kafka's own. */
  checkTopic(cluster: KafkaCluster, topic: string, signal?: AbortSignal): Promise<void>;
  /** Gives the ID of the topic that this call has created. A topic that exists is left as it is, and gives nothing. */
  createTopic(cluster: KafkaCluster, topic: TopicSpec, signal?: AbortSignal): Promise<string | undefined>;
  /** Returns whether the name is free afterwards. A topic with another ID was made by someone else, and stays. */
  deleteTopic(cluster: KafkaCluster, topic: CreatedTopic, signal?: AbortSignal): Promise<boolean>;
  /**
   * Checks the topic, and commits the end offset of each partition for which the group has none. It succeeds only if
   * every partition then has an offset.
   */
  initializeOffsets(cluster: KafkaCluster, topic: string, group: string, signal?: AbortSignal): Promise<void>;
  /** Returns how many events the group has not read, and deletes it only if that is none. It need not exist. */
  deleteGroup(cluster: KafkaCluster, group: string, signal?: AbortSignal): Promise<number>;
}

export type KafkaReason =
  | 'InvalidAuthSecret'
  | 'InvalidBootstrapServers'
  | 'KafkaUnreachable'
  | 'KafkaAuthenticationFailed'
  | 'KafkaRefused'
  | 'TopicNotFound'
  | 'InvalidTopic'
  | 'OffsetsNotCommitted'
  | 'GroupNotEmpty';

/** Its reason and message suit a condition. It has no `cause`, because a client's errors can hold credentials. */
export class KafkaError extends KeelsonError {
  override readonly name = 'KafkaError';
  readonly reason: KafkaReason;

  constructor(reason: KafkaReason, message: string) {
    super(message);
    this.reason = reason;
  }
}
