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

/**
 * All that the controllers ask of Kafka. Every call is safe to repeat, ends within a deadline, and fails with a
 * `KafkaError` or its signal's reason. For a moment after a cluster was unreachable, calls to it fail at once.
 */
export interface KafkaAdmin {
  /** Fails unless the topic exists, has partitions and is not one of Kafka's own. */
  checkTopic(cluster: KafkaCluster, topic: string, signal?: AbortSignal): Promise<void>;
  /** A topic that exists is left as it is. */
  createTopic(cluster: KafkaCluster, topic: TopicSpec, signal?: AbortSignal): Promise<void>;
  /** Succeeds if there is no such topic. */
  deleteTopic(cluster: KafkaCluster, topic: string, signal?: AbortSignal): Promise<void>;
  /**
   * Checks the topic, and commits the end offset of each partition for which the group has none. It succeeds only if
   * every partition then has an offset.
   */
  initializeOffsets(cluster: KafkaCluster, topic: string, group: string, signal?: AbortSignal): Promise<void>;
  /** Succeeds if there is no such group. */
  deleteGroup(cluster: KafkaCluster, group: string, signal?: AbortSignal): Promise<void>;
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
