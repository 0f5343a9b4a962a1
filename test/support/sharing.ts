import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const repository = resolve(import.meta.dirname, '../..');

/** Signs that a file starts something, or changes or inspects its process. */
const NEEDS_OWN_PROCESS =
  /from 'node:(?!fs|path|util|crypto)|ControlPlane|FaultProxy|simulat|\bprocess\.|globalThis|\bimport\(|\bvi\.(?!fn)|\/fixtures\/(live|setup)/;

/** The unit tests that only compute. They can share a process, and so load the library once. */
export function sharingTests(): string[] {
  return readdirSync(join(repository, 'packages'))
    .map((name) => `packages/${name}/src`)
    .filter((folder) => existsSync(join(repository, folder)))
    .flatMap((folder) => {
      const files = readdirSync(join(repository, folder), { recursive: true, encoding: 'utf8' });
      return files.filter((file) => /^[^.]+\.test\.ts$/.test(file)).map((file) => join(folder, file));
    })
    .filter((file) => !NEEDS_OWN_PROCESS.test(readFileSync(join(repository, file), 'utf8')));
}
