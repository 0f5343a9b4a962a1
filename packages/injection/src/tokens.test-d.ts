import { Secret } from '@keelson/kube/kinds';
import { client, informer, provide, token } from './index.js';

provide(token<number>('port'), {
  // @ts-expect-error A provider must give the token's type.
  value: 'eighty',
});

token('user', {
  inject: { secrets: client(Secret, { verbs: ['get'] }), cache: informer(Secret, { metadataOnly: true }) },
  create({ secrets, cache }) {
    void secrets.get({ namespace: 'a', name: 'b' });
    // @ts-expect-error A client has only the verbs that it declares.
    void secrets.delete;
    // @ts-expect-error Only the container stops a shared informer.
    void cache.stop;
    // @ts-expect-error This cache holds only metadata.
    void cache.list()[0]?.data;
  },
});
