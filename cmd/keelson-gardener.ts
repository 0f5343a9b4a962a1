import { bindingControllers } from '@keelson/gardener';
import { main, program } from '@keelson/runtime';
import manifest from '../package.json' with { type: 'json' };

main(
  program('keelson-gardener', bindingControllers, {
    version: manifest.version,
    description: "Keeps Gardener's bindings while Shoots use them, and credentials while bindings do.",
  }),
);
