import { bindingKinds } from '@keelson/bindings';
import { main, program } from '@keelson/runtime';
import manifest from '../package.json' with { type: 'json' };

main(
  program('keelson-bindings', bindingKinds, {
    version: manifest.version,
    description: 'Injects credentials and sidecars into the workloads that bindings choose, and undoes it exactly.',
  }),
);
