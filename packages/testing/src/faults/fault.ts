/** A request as the proxy saw it. Headers and bodies are not kept, since they may hold secrets. */
export interface ProxiedRequest {
  readonly method: string;
  /** Without the query. */
  readonly path: string;
  readonly query: Readonly<Record<string, string>>;
  readonly watch: boolean;
  readonly protocol: 'h2' | 'http/1.1';
}

/** Chooses requests. Every given field must fit, so `{}` chooses all. A text `path` may be any part of the path. */
export type RequestMatch =
  | { readonly method?: string; readonly path?: string | RegExp; readonly watch?: boolean }
  | ((request: ProxiedRequest) => boolean);

/** What to do to a request. Fields can be combined. */
export interface ProxyFault {
  /** Holds the request back for so many milliseconds, or until the promise settles. */
  readonly delay?: number | PromiseLike<unknown>;
  /** Answers in the server's place. A body that is not text is sent as one line of JSON. */
  readonly reply?: {
    readonly status: number;
    readonly headers?: Readonly<Record<string, string>>;
    readonly body?: unknown;
  };
  /** Replaces the server's JSON: the whole reply, or each event of a watch. `undefined` drops it. It may be async. */
  rewrite?(this: void, message: unknown): unknown;
  /**
   * Breaks the connection: before the server hears of the request, after it has answered but before the client hears of
   * that, or halfway through the first event or the body.
   */
  readonly reset?: 'before-request' | 'before-reply' | 'mid-body';
  /** Sends the body in pieces of at most this many bytes. */
  readonly chunkBytes?: number;
}

export function matches(match: RequestMatch, request: ProxiedRequest): boolean {
  if (typeof match === 'function') return match(request);
  const { method = request.method, watch = request.watch, path = '' } = match;
  const onPath = typeof path === 'string' ? request.path.includes(path) : request.path.search(path) >= 0;
  return onPath && method.toUpperCase() === request.method && watch === request.watch;
}
