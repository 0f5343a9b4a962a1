import {
  combineTokens,
  provide,
  token,
  type Dependencies,
  type Injected,
  type NoDependencies,
  type Part,
  type Token,
} from '@keelson/injection';
import { KeelsonError } from '@keelson/kube';
import { loopbackOnly } from './loopback.js';
import { textReply, type Route } from './probe-server.js';

export interface PageOptions<D extends Dependencies> {
  readonly path: string;
  /** Default: `text/plain`. */
  readonly type?: string;
  /** While this is false, as a `flag` is by default, there is no such page. */
  readonly enabled?: Token<boolean>;
  readonly inject?: D;
  render(this: void, query: URLSearchParams, dependencies: Injected<D>): string | Promise<string>;
}

interface ServedPage {
  started: boolean;
  readonly route: Route | undefined;
}

/** Declares a page on `--port`. */
export class Page {
  readonly path: string;
  readonly served: Token<ServedPage>;

  constructor(path: string) {
    if (!/^(\/[\w-][\w.-]*)+$/.test(path)) {
      throw new KeelsonError(`"${path}" cannot be the path of a page. Use one such as /debug/queues.`);
    }
    this.path = path;
    this.served = token(`page ${path}`);
  }
}

/** Pages show what users wrote. Should one forget to escape it, nothing runs or loads. */
export const PAGE_HEADERS = {
  'content-security-policy': "default-src 'none'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/**
 * A read-only page on `--port`, for callers on loopback only. It answers 503 until what it injects has started.
 *
 * @example
 * ```ts
 * const count = page({
 *   path: '/debug/namespaces',
 *   inject: { namespaces: informer(Namespace) },
 *   render: (_query, { namespaces }) => `${namespaces.list().length} namespaces`,
 * });
 * ```
 */
export function page<D extends Dependencies = NoDependencies>(options: PageOptions<D>): Part {
  const { type = 'text/plain', enabled = token('', { value: true }), inject, render } = options;
  const declared = new Page(options.path);
  const given = combineTokens(inject);
  return provide(declared.served, {
    declares: [declared],
    inject: { given, on: enabled },
    create({ given: dependencies, on }) {
      const route: Route = async ({ url = '' }) => {
        if (!served.started) return textReply(503, 'Not started yet. /readyz says why.');
        const body = await render(new URLSearchParams(url.slice(declared.path.length)), dependencies);
        return { status: 200, headers: { ...PAGE_HEADERS, 'content-type': `${type}; charset=utf-8` }, body };
      };
      const served: ServedPage = { started: false, route: on ? loopbackOnly(route) : undefined };
      return served;
    },
    start: (served) => void (served.started = true),
    stop: (served) => void (served.started = false),
  });
}
