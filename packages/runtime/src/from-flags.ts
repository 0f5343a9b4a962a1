import {
  combineTokens,
  Container,
  declarationsOf,
  Plan,
  provide,
  token,
  type Dependencies,
  type Injected,
  type Part,
  type Provision,
} from '@keelson/injection';

class PartMaker {
  readonly make: (provided: Part) => Part;

  constructor(make: PartMaker['make']) {
    this.make = make;
  }
}

/**
 * Parts that depend on the command line, such as a watch for each object that it names. `make` runs before anything
 * starts, and for `keelson manifests`, so RBAC follows the flags. Its parts cannot add flags of their own.
 *
 * @example
 * ```ts
 * const counters = fromFlags({ namespaces: listFlag('--count-in <namespace>', 'where to count') }, ({ namespaces }) =>
 *   namespaces.map((namespace) =>
 *     syncController({
 *       name: `count-${namespace}`,
 *       inject: { maps: lister(ConfigMap, { namespace }) },
 *       sync: ({ maps }, { log }) => log.info('Counted', { count: maps.list({ namespace }).length }),
 *     }),
 *   ),
 * );
 * ```
 */
export function fromFlags<D extends Dependencies>(flags: D, make: (values: Injected<D>) => Part): Provision {
  const values = combineTokens(flags);
  const root = provide(token<unknown>(''), { inject: { values }, create: () => undefined });
  const maker = new PartMaker((provided) => make(new Container(new Plan(root, provided)).get(values)));
  return provide(token<unknown>(''), { inject: flags, create: () => undefined, declares: [maker] });
}

export function partsFromFlags(provisions: readonly Provision[], overrides: Part): Part {
  return declarationsOf(provisions)
    .filter((declared) => declared instanceof PartMaker)
    .map((maker) => maker.make([provisions, overrides]));
}
