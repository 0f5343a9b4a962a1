import { StringDecoder } from 'node:string_decoder';
import type { Clock } from '../time/clock.js';
import { ConnectionError, describeOperation, statusError, type ApiOperation } from '../api/errors.js';
import { isRecord } from '../json/values.js';
import { TimeSlicer } from '../time/time-slicer.js';
import type { KubeObject } from '../api/object.js';
import { parseWithoutManagedFields } from '../client/managed-fields.js';
import { parseReply } from '../client/requester.js';

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: KubeObject;
}

function parseEvent(line: string, operation: ApiOperation, ignoreManagedFields: boolean): WatchEvent {
  const event = (ignoreManagedFields ? parseWithoutManagedFields(line) : undefined) ?? parseReply(line, operation);
  if (isRecord(event) && isRecord(event['object'])) {
    if (event['type'] === 'ERROR') throw statusError(event['object'], operation, { code: 500 });
    if (isRecord(event['object']['metadata'])) return event as unknown as WatchEvent;
  }
  throw new ConnectionError(`Cannot ${describeOperation(operation)}: the reply is not a watch event.`, {
    maybeSent: true,
  });
}

/**
 * Calls back with each event of a watch until it ends. A last line without its newline was cut off, and is dropped: the
 * next watch repeats it.
 */
export async function readEvents(
  body: AsyncIterable<Buffer>,
  operation: ApiOperation,
  clock: Clock,
  each: (event: WatchEvent) => Promise<void> | void,
  ignoreManagedFields = false,
): Promise<void> {
  const slicer = new TimeSlicer(clock);
  const decoder = new StringDecoder();
  let unfinished = '';
  for await (const chunk of body) {
    const lines = decoder.write(chunk).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) {
      const pending = line ? each(parseEvent(line, operation, ignoreManagedFields)) : undefined;
      if (pending) await pending;
      if (slicer.expired) await slicer.yield();
    }
  }
}
