import { seedAuthorizer } from '@keelson/gardener';
import { main, program } from '@keelson/runtime';
import manifest from '../package.json' with { type: 'json' };

main(
  program('keelson-seed-authorizer', seedAuthorizer, {
    version: manifest.version,
    description: "Tells a garden's API server which objects each gardenlet may read and write.",
  }),
);
