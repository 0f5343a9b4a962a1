import { client, type Provision, type Token } from '@keelson/injection';
import { isNotFound, type Frozen, type Kind } from '@keelson/kube';
import { reconcilerFor, requeueAfter } from '@keelson/reconciler';
import {
  bindingReader,
  targetNames,
  targetWatch,
  shootsOfBindings,
  type BindingReader,
  type ShootsOfBindings,
} from './caches.js';
import { changeOf, type Referrers } from './marks.js';
import { credentialsBindings, describeObject, secretBindings, type Binding } from './binding-types.js';

/** When only a live read shows an object, the cache may never report it: a relist skips what came and went. */
export const CACHE_LAG_MS = 500;

type Bindings = Pick<Referrers, 'needing' | 'leaving'>;

const isLive = ({ metadata }: Frozen<Binding>): boolean => !metadata.deletionTimestamp;

const merged = (all: readonly Bindings[]): Bindings => ({
  needing: all.flatMap(({ needing }) => needing),
  leaving: all.flatMap(({ leaving }) => leaving),
});

function cachedReferrers(target: string, readers: readonly BindingReader[], shoots: ShootsOfBindings): Referrers {
  const byKind = readers.map(({ bindingType, cache }): Bindings => {
    const all = cache.byIndex('target', target);
    const needing = all.filter((one) => isLive(one) || shoots.cached(bindingType, one).length > 0);
    return { needing, leaving: all.filter((one) => !needing.includes(one)) };
  });
  const unknown = readers.filter(({ cache }) => !cache.isServed()).map(({ bindingType }) => bindingType);
  return { ...merged(byKind), unknown };
}

async function liveBindings(target: string, reader: BindingReader, shoots: ShootsOfBindings): Promise<Bindings> {
  const all = await reader.api.list().catch((error: unknown) => {
    if (isNotFound(error) && !reader.cache.isServed()) return [];
    throw error;
  });
  const [needing, leaving]: [Binding[], Binding[]] = [[], []];
  for (const one of all.filter((binding) => targetNames(binding).includes(target))) {
    const isNeeded = isLive(one) || (await shoots.live(reader.bindingType, one)).length > 0;
    (isNeeded ? needing : leaving).push(one);
  }
  return { needing, leaving };
}

export const protectionName = ({ kind }: Kind): string => `${kind.toLowerCase()}-protection`;

/** The only writer of one kind that bindings refer to. Its key is that object, so bindings cannot race over it. */
export function protectionController(kind: Kind, workers: Token<number | undefined>): Provision {
  return reconcilerFor(kind)({
    name: protectionName(kind),
    workers,
    watch: targetWatch(kind),
    whileDeleting: true,
    inject: {
      older: bindingReader(secretBindings),
      newer: bindingReader(credentialsBindings),
      shoots: shootsOfBindings,
      api: client(kind, { verbs: ['patch'] }),
    },
    async reconcile({ metadata }, { older, newer, shoots, api }) {
      const target = describeObject(kind, metadata);
      const cached = cachedReferrers(target, [older, newer], shoots);
      let change = changeOf(kind, metadata, cached);
      let lags = false;
      if (change?.releases) {
        const lists = await Promise.all([older, newer].map((reader) => liveBindings(target, reader, shoots)));
        // The two lists are of different moments, so whoever the cache or a list shows counts.
        const confirmed = changeOf(kind, metadata, { ...cached, ...merged([cached, ...lists]) });
        lags = JSON.stringify(confirmed) !== JSON.stringify(change);
        change = confirmed;
      }
      if (change) {
        const { releases: _releases, ...marks } = change;
        try {
          await api.patch(metadata, { metadata: { ...marks, resourceVersion: metadata.resourceVersion ?? '' } });
        } catch (error) {
          if (!isNotFound(error)) throw error;
        }
      }
      return lags ? requeueAfter(CACHE_LAG_MS) : undefined;
    },
  });
}
