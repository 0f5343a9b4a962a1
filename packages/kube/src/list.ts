import type { Clock } from './clock.js';
import { ConnectionError, describeAttempt, type Attempt } from './errors.js';
import { isRecord } from './json.js';
import type { Kind } from './kind.js';
import { resourcePath, scopeQuery, type Scope } from './paths.js';
import { parseReply, type Requester } from './requester.js';

const PAGE_OBJECTS = 500;
/** Parsing this much takes some tens of milliseconds. A larger page is parsed one object at a time. */
const WHOLE_PAGE_BYTES = 4 << 20;

const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('"\\{}[]');

/** Keeps a long computation from holding the event loop, which Leases and webhooks share. */
export class Pacer {
  readonly #clock: Clock;
  #since: number;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#since = clock.monotonic();
  }

  get due(): boolean {
    return this.#clock.monotonic() - this.#since > 10;
  }

  async rest(): Promise<void> {
    await this.#clock.breathe();
    this.#since = this.#clock.monotonic();
  }
}

function endOfString(body: Buffer, open: number): number {
  for (let at = body.indexOf('"', open + 1); at >= 0; at = body.indexOf('"', at + 1)) {
    let slashes = 0;
    while (body[at - 1 - slashes] === BACKSLASH) slashes++;
    if (slashes % 2 === 0) return at;
  }
  return body.length;
}

/** Parses a list without holding the event loop. The only array at the top of a list is `items`. */
async function parseInPieces(body: Buffer, attempt: Attempt, pacer: Pacer): Promise<unknown> {
  const items: unknown[] = [];
  let [depth, first, start, end, inArray] = [0, -1, 0, 0, false];
  for (let at = 0; at < body.length; at++) {
    const byte = body[at];
    if (byte === QUOTE) at = endOfString(body, at);
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      if (++depth === 2) inArray = byte === OPEN_ARRAY;
      else if (depth === 3 && inArray) start = at;
    } else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && --depth === 2 && inArray) {
      if (first < 0) first = start;
      end = at + 1;
      items.push(parseReply(body.toString('utf8', start, end), attempt));
      if (pacer.due) await pacer.rest();
    }
  }
  const rest = parseReply(body.toString('utf8', 0, first) + body.toString('utf8', end), attempt);
  return isRecord(rest) && 'items' in rest ? { ...rest, items } : rest;
}

/** A `managedFields` key and its array, which holds no other array. Brackets inside strings are passed over. */
const MANAGED_FIELDS = /,"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/g;

/** Parses a list with `true` in place of each item's `managedFields`, which take about half of the parser's time. */
function parseWithoutManagedFields(text: string, attempt: Attempt): unknown {
  let cuts = 0;
  const shorter = text.replace(MANAGED_FIELDS, () => {
    cuts++;
    return ',"managedFields":true';
  });
  const page = parseReply(shorter, attempt);
  for (const item of isRecord(page) && Array.isArray(page['items']) ? page['items'] : []) {
    if (isRecord(item) && isRecord(item['metadata']) && item['metadata']['managedFields'] === true) cuts--;
  }
  // A key of that name anywhere else is the object's own content.
  return cuts === 0 ? page : parseReply(text, attempt);
}

/** Go writes a built-in kind's list metadata before its items, and that of a custom kind after them. */
const LEADING_TOKEN =
  /^\{"kind":"\w+","apiVersion":"[^"]+","metadata":\{"resourceVersion":"\w+","continue":"([\w=-]+)"/;
const TRAILING_TOKEN = /"metadata":\{"continue":"([\w=-]+)"[^{}]*\}\}\s*$/;
const EDGE_BYTES = 2048;

/** A guess at a page's continue token, made without parsing the page. */
function peekToken(body: Buffer): string | undefined {
  const [head, tail] = [body.subarray(0, EDGE_BYTES), body.subarray(-EDGE_BYTES)];
  return (LEADING_TOKEN.exec(head.toString()) ?? TRAILING_TOKEN.exec(tail.toString()))?.[1];
}

export interface ListOptions extends Scope {
  /** The caller will drop each item's `managedFields`, so their value need not be read. */
  readonly ignoreManagedFields?: boolean | undefined;
  readonly accept?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/**
 * Reads a consistent list in pages, and returns its resourceVersion. It names no version to start from, so it is never
 * older than anything read before it.
 */
export async function listInPages(
  requester: Requester,
  clock: Clock,
  kind: Kind,
  options: ListOptions,
  each: (item: unknown) => void,
): Promise<string> {
  const attempt = { verb: 'list', kind, namespace: kind.namespaced ? options.namespace : undefined };
  const query = { ...scopeQuery(options), limit: PAGE_OBJECTS };
  const { accept, signal } = options;
  const fetchPage = (token?: string): Promise<Buffer> => {
    const path = resourcePath(kind, attempt, { ...query, continue: token });
    const body = requester.send({ method: 'GET', path, accept, signal }, attempt);
    // It is asked for ahead, so it can fail before anything waits for it.
    body.catch(() => {});
    return body;
  };
  const parseWhole = options.ignoreManagedFields ? parseWithoutManagedFields : parseReply;

  const pacer = new Pacer(clock);
  for (let next = fetchPage(); ;) {
    const body = await next;
    // The server prepares the next page while we work on this one.
    const guess = peekToken(body);
    if (guess) {
      next = fetchPage(guess);
      await pacer.rest();
    }
    const page =
      body.length > WHOLE_PAGE_BYTES ? await parseInPieces(body, attempt, pacer) : parseWhole(body.toString(), attempt);
    // Anything else, taken for an empty list, would look like the deletion of every object.
    if (!isRecord(page) || !isRecord(page['metadata']) || !(Array.isArray(page['items']) || page['items'] === null)) {
      throw new ConnectionError(`Cannot ${describeAttempt(attempt)}: the reply is not a list.`, { maybeSent: true });
    }
    const { continue: token, resourceVersion = '' } = page['metadata'] as {
      continue?: string;
      resourceVersion?: string;
    };
    if (token && token !== guess) {
      next = fetchPage(token);
      await pacer.rest();
    }
    for (const item of (page['items'] ?? []) as unknown[]) {
      each(item);
      if (pacer.due) await pacer.rest();
    }
    if (!token) return resourceVersion;
  }
}
