import { client, token, type Token } from '@keelson/injection';
import { formatKey, isNotFound, type Frozen, type ObjectKey } from '@keelson/kube';
import { Secret } from '@keelson/kube/kinds';
import { lookup } from '@keelson/tracker';
import { SpecError } from '../problem.js';

/** A Broker keeps its Secret with a finalizer, since it cannot delete its topic without it. */
export interface AuthSecrets {
  hold(key: ObjectKey, brokerUid: string): Promise<Frozen<Secret>>;
  /** These two read from the API server: a cache that lags could strand a topic, or the finalizer. */
  read(key: ObjectKey): Promise<Secret | undefined>;
  release(key: ObjectKey, brokerUid: string): Promise<void>;
}

const finalizerOf = (brokerUid: string): string => `kafka.eventing/${brokerUid}`;

export const authSecrets: Token<AuthSecrets> = token('auth secrets', {
  scope: 'run',
  inject: { cached: lookup(Secret), live: client(Secret, { verbs: ['get', 'patch'] }) },
  create: ({ cached, live }): AuthSecrets => ({
    async hold(key, brokerUid) {
      const secret = await cached.get(key);
      if (!secret) {
        throw new SpecError('AuthSecretNotFound', `The Secret ${formatKey(key)} does not exist. Create it.`);
      }
      const { finalizers = [], resourceVersion, deletionTimestamp } = secret.metadata;
      // An object that is being deleted takes no new finalizer.
      if (deletionTimestamp || finalizers.includes(finalizerOf(brokerUid))) return secret;
      return await live.patch(key, {
        metadata: { resourceVersion, finalizers: [...finalizers, finalizerOf(brokerUid)] },
      });
    },
    read: (key) => live.get(key),
    async release(key, brokerUid) {
      const { finalizers = [], resourceVersion } = (await live.get(key))?.metadata ?? {};
      const others = finalizers.filter((name) => name !== finalizerOf(brokerUid));
      if (others.length === finalizers.length) return;
      await live.patch(key, { metadata: { resourceVersion, finalizers: others } }).catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
    },
  }),
});
