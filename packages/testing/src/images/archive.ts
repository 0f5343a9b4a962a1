import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';

/** The part of an image's configuration that its containers see. */
interface ContainerDefaults {
  readonly Cmd: readonly string[];
  readonly Env?: readonly string[];
}

/** Packs the folder `root` of `folder` as an image of one layer, as `docker save` would, and returns the archive's path. */
export async function packImage(folder: string, name: string, config: ContainerDefaults): Promise<string> {
  // Loaded late, since every test that imports `keelson/testing` would wait for them.
  const [{ create }, { goArchitecture }] = await Promise.all([import('tar'), import('../programs/releases.js')]);
  await create({ file: join(folder, 'layer.tar'), cwd: join(folder, 'root') }, ['.']);
  const digest = createHash('sha256');
  await pipeline(createReadStream(join(folder, 'layer.tar')), digest);
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest.digest('hex')}`] };
  const documents = {
    'config.json': { os: 'linux', architecture: goArchitecture(), config, rootfs },
    'manifest.json': [{ RepoTags: [name], Config: 'config.json', Layers: ['layer.tar'] }],
  };
  for (const [file, content] of Object.entries(documents)) await writeFile(join(folder, file), JSON.stringify(content));
  const archive = join(folder, 'image.tar');
  await create({ file: archive, cwd: folder }, [...Object.keys(documents), 'layer.tar']);
  return archive;
}
