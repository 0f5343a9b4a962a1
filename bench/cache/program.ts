// Caches every object of the kind in KIND, and prints each thousandth addition and update.
import { informer, main, program, provide, token } from 'keelson';
import { Deployment } from 'keelson/kinds';
import { Rollout } from './kinds.js';

const report = provide(token<() => void>('report'), {
  inject: { objects: informer(process.env['KIND'] === 'Rollout' ? Rollout : Deployment) },
  create:
    ({ objects }) =>
    (): void => {
      let updates = 0;
      console.log(`${objects.size} objects`);
      objects.changes.subscribe(() => {
        if (++updates % 1000 === 0) console.log(`${updates} updates`);
      });
    },
  start: (begin) => begin(),
});

main(program('cache', [report]));
