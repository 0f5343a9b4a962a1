import type { Frozen } from '@keelson/kube';
import { renderTemplate, TOPIC_NAME } from '../config/index.js';
import { STATUS_KEYS, type Broker } from '../kinds/index.js';
import { SpecError } from '../problem.js';

const EXTERNAL = 'kafka.eventing.knative.dev/external.topic';
export const TOPIC_ORIGIN = 'keelson.dev/topic.origin';
/** Kafka's ID of the topic, recorded once Kafka has confirmed that this Broker's request created it. */
export const TOPIC_ID = 'keelson.dev/topic.id';

export interface Topic {
  readonly name: string;
  /** A `claimed` name may yet be given up. `created` is stored before Kafka is asked, so only `TOPIC_ID` is proof. */
  readonly origin: 'claimed' | 'created' | 'external';
}

export function recordedTopic({ metadata, status }: Frozen<Broker>): Topic | undefined {
  const name = status?.annotations?.[STATUS_KEYS.topic];
  const origin = status?.annotations?.[TOPIC_ORIGIN];
  if (!name) return undefined;
  if (origin === 'external' || metadata.annotations?.[EXTERNAL]?.trim() === name) return { name, origin: 'external' };
  // Knative's controller records no origin.
  return { name, origin: origin === 'claimed' ? origin : 'created' };
}

function checked(topic: Topic, source: string): Topic {
  if (TOPIC_NAME.test(topic.name)) return topic;
  throw new SpecError(
    'InvalidTopic',
    `"${topic.name}" cannot name a topic. Make ${source} give 1 to 249 letters, digits, dots, dashes and underscores.`,
  );
}

/**
 * The topic that a Broker should use. A claim is checked again once it is stored, so of two Brokers that claim one name
 * at once, at least the later sees the other and gives way. Kafka is touched only when the outcome is stored too.
 */
export function chooseTopic(broker: Frozen<Broker>, template: string, isTaken: (name: string) => boolean): Topic {
  const external = broker.metadata.annotations?.[EXTERNAL];
  if (external !== undefined) return checked({ name: external.trim(), origin: 'external' }, EXTERNAL);
  const recorded = recordedTopic(broker);
  if (recorded?.origin === 'created') return recorded;
  const wanted = recorded?.origin === 'claimed' ? recorded.name : renderTemplate(template, broker.metadata);
  const suffix = `-${broker.metadata.uid}`;
  const name = !wanted.endsWith(suffix) && isTaken(wanted) ? wanted + suffix : wanted;
  const isOurs = (recorded?.origin === 'claimed' && name === wanted) || name.endsWith(suffix);
  return checked({ name, origin: isOurs ? 'created' : 'claimed' }, 'brokers-topic-template');
}
