import type { TopicSpec } from './admin.js';
import type { Security } from './auth.js';

/** By partition. */
export type Offsets = ReadonlyMap<number, bigint>;

/** An open client of one cluster. It fails with a `KafkaError`. */
export interface Session {
  /** Fails unless the topic can carry events. */
  partitionsOf(topic: string): Promise<number[]>;
  /** Nothing if there is no such topic. */
  topicId(topic: string): Promise<string | undefined>;
  /** Gives the new topic's ID, or nothing if it was there already. */
  createTopic(topic: TopicSpec): Promise<string | undefined>;
  deleteTopic(topic: string): Promise<void>;
  startOffsets(topic: string, partitions: number[]): Promise<Offsets>;
  endOffsets(topic: string, partitions: number[]): Promise<Offsets>;
  /** A partition for which the group has no offset has -1. */
  committedOffsets(group: string, topic: string, partitions: number[]): Promise<Offsets>;
  /** Those in which the group has an offset. */
  topicsOf(group: string): Promise<string[]>;
  commit(group: string, topic: string, offsets: Offsets): Promise<void>;
  deleteGroup(group: string): Promise<void>;
  close(): Promise<void>;
}

/** Resolves once the cluster has answered. When the signal aborts first, it leaves nothing open. */
export type Dial = (servers: readonly string[], security: Security, signal: AbortSignal) => Promise<Session>;
