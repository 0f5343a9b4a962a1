import type { Frozen } from '@keelson/kube';
import type { ConfigMap } from '@keelson/kube/kinds';
import { parse } from 'dot-properties';

/** Whether the dispatcher's consumers skip what a topic holds when their group has no offsets. */
export function startsAtLatest({ data }: Frozen<ConfigMap>): boolean {
  const reset = parse(data?.['config-kafka-broker-consumer.properties'] ?? '')['auto.offset.reset'];
  return typeof reset !== 'string' || ['', 'latest'].includes(reset.trim().toLowerCase());
}
