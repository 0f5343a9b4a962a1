import { ConnectionError, describeOperation, type ApiOperation } from '../api/errors.js';
import { parseJson } from '../json/text.js';
import { isRecord } from '../json/values.js';
import { parseWithoutManagedFields } from './managed-fields.js';
import { parseReply } from './requester.js';

// Calling JSON.parse on whole pages would be simpler. In the cache benchmark that takes 23% more CPU and 29% more
// memory; pages of 100 objects save the memory but not the CPU. @streamparser/json is five times slower than that.

/** Items are parsed in batches of about this size, so that what the cache drops is collected in the young generation. */
const BATCH_BYTES = 64 << 10;

const [QUOTE, BACKSLASH, COMMA, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('"\\,{}[]');

function endOfString(body: Buffer, open: number): number {
  for (let at = body.indexOf('"', open + 1); at >= 0; at = body.indexOf('"', at + 1)) {
    let slashes = 0;
    while (body[at - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return at;
  }
  return body.length;
}

/** Where the items begin, or 0 if there is no array. The only array at the top of a list is `items`. */
function startOfItems(body: Buffer): number {
  for (let at = 0, depth = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) at = endOfString(body, at);
    else if (byte === OPEN_ARRAY && depth === 1) return at + 1;
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
  }
  return 0;
}

/** From the start of an item, finds the first comma between items after a batch, or the bracket that ends them all. */
function endOfBatch(body: Buffer, from: number): number {
  for (let at = from, depth = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) at = endOfString(body, at);
    else if (byte === COMMA && depth === 0 && at >= from + BATCH_BYTES) return at;
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && --depth < 0) return at;
  }
  return body.length;
}

function tryToParse(items: string): unknown[] | undefined {
  try {
    return parseJson(`[${items}]`) as unknown[];
  } catch {
    return undefined;
  }
}

export interface ListMetadata {
  readonly continue?: string;
  readonly resourceVersion?: string;
}

/** Yields the items of one page in batches, and returns the page's metadata. Throws unless it is one whole list. */
export function* parseList(
  body: Buffer,
  operation: ApiOperation,
  ignoreManagedFields = false,
): Generator<unknown[], ListMetadata> {
  const parse = (text: string): unknown[] | undefined =>
    (ignoreManagedFields ? (parseWithoutManagedFields(`[${text}]`) as unknown[] | undefined) : undefined) ??
    tryToParse(text);
  const start = startOfItems(body);
  // Items begin with the same bytes, so searching for those saves a scan. A match inside an item does not parse.
  const boundary = `},${body.toString('latin1', start, start + 20)}`;
  let searching = true;
  let end = 0;
  for (let from = start; from > 0; from = body[end] === COMMA ? end + 1 : 0) {
    end = searching ? body.indexOf(boundary, from + BATCH_BYTES, 'latin1') + 1 : 0;
    let items = end > 0 ? parse(body.toString('utf8', from, end)) : undefined;
    if (!items) {
      searching = false;
      end = endOfBatch(body, from);
      const text = body.toString('utf8', from, end);
      items = parse(text) ?? (parseReply(`[${text}]`, operation) as unknown[]);
    }
    yield items;
  }

  const list = parseReply(body.toString('utf8', 0, start) + body.toString('utf8', end), operation);
  // Anything else, taken for an empty list, would look like the deletion of every object.
  if (!isRecord(list) || !isRecord(list['metadata']) || !(Array.isArray(list['items']) || list['items'] === null)) {
    throw new ConnectionError(`Cannot ${describeOperation(operation)}: the reply is not a list.`, { maybeSent: true });
  }
  return list['metadata'];
}
