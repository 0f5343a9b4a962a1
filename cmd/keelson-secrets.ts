import { main, program } from '@keelson/runtime';
import { secretKeeper } from '@keelson/secrets';
import manifest from '../package.json' with { type: 'json' };

main(
  program('keelson-secrets', secretKeeper, {
    version: manifest.version,
    description: 'Keeps Secrets present, with exactly the data of some files or of another Secret.',
  }),
);
