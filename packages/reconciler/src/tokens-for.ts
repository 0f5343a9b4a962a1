import {
  client,
  informer,
  type ClientOptions,
  type ClientWith,
  type SharedInformer,
  type Token,
  type Verb,
} from '@keelson/injection';
import type { Kind, KubeObject } from '@keelson/kube';
import { lister, type Lister } from '@keelson/tracker';

/** The tokens that generated code exports for a kind. */
export interface KindTokens<T extends KubeObject> {
  readonly informer: Token<SharedInformer<T>>;
  readonly lister: Token<Lister<T>>;
  /** Makes the token of a client with these verbs. */
  readonly client: <V extends Verb>(options: ClientOptions<V>) => Token<ClientWith<T, V>>;
}

/** The usual tokens of a kind, as `keelson gen` exports them. */
export function tokensFor<T extends KubeObject>(kind: Kind<T>): KindTokens<T> {
  return { informer: informer(kind), lister: lister(kind), client: (options) => client(kind, options) };
}
