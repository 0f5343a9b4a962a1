import { chmod, mkdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { extract } from 'tar';
import { parse } from 'yaml';
import { Downloader } from './download.js';
import { CORE_PROGRAMS, type Host, type ProgramName } from './host.js';

const ENVTEST_INDEX = 'https://raw.githubusercontent.com/kubernetes-sigs/controller-tools/HEAD/envtest-releases.yaml';
const KUBERNETES_RELEASES = 'https://dl.k8s.io/release';

const GO_ARCHITECTURES: Partial<Record<string, string>> = { x64: 'amd64', ppc64: 'ppc64le' };
export const goArchitecture = (): string => GO_ARCHITECTURES[process.arch] ?? process.arch;

interface Archive {
  readonly release: string;
  readonly url: string;
  readonly sha512: string;
}

/**
 * Downloads the envtest archive, and takes the programs that it lacks from the Kubernetes release of the same
 * version. Returns the folder of the programs.
 */
export async function downloadReleases(
  names: readonly ProgramName[],
  version: string,
  staging: string,
  host: Host,
): Promise<string> {
  const bin = join(staging, 'bin');
  await mkdir(bin);
  const downloader = new Downloader(host);
  try {
    const index = host.env.KEELSON_ENVTEST_INDEX || ENVTEST_INDEX;
    const { release, url, sha512 } = newestArchive(await downloader.text(index), index, version);
    const others = names.filter((name) => !CORE_PROGRAMS.some((core) => core === name));
    if (others.length < names.length) {
      const file = join(staging, 'envtest.tar.gz');
      await downloader.file(url, file, { algorithm: 'sha512', digest: sha512 });
      await unpack(file, bin);
    }
    for (const name of others) {
      if (process.platform !== 'linux') {
        throw new Error(`Kubernetes publishes ${name} for Linux only. Install micromamba to get it.`);
      }
      const base = (host.env.KEELSON_KUBERNETES_RELEASES || KUBERNETES_RELEASES).replace(/\/+$/, '');
      const source = `${base}/${release}/bin/linux/${goArchitecture()}/${name}`;
      const [digest = ''] = (await downloader.text(`${source}.sha256`)).trim().split(/\s/);
      await downloader.file(source, join(bin, name), { algorithm: 'sha256', digest });
      await chmod(join(bin, name), 0o755);
    }
    return bin;
  } finally {
    await downloader.close();
  }
}

type Releases = Record<string, Record<string, { hash?: unknown; selfLink?: unknown } | null> | null>;

function newestArchive(text: string, index: string, version: string): Archive {
  const releases = (parse(text, { logLevel: 'silent' }) as { releases?: Releases } | null)?.releases;
  if (!releases) throw new Error(`${index} is not an index of envtest releases.`);
  const platform = `${process.platform}-${goArchitecture()}`;
  const newestFirst = Object.keys(releases)
    .filter((release) => /^v(\d+\.\d+)\.\d+$/.exec(release)?.[1] === version)
    .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }));
  for (const release of newestFirst) {
    const { hash, selfLink } = releases[release]?.[`envtest-${release}-${platform}.tar.gz`] ?? {};
    if (typeof hash === 'string' && typeof selfLink === 'string') return { release, url: selfLink, sha512: hash };
  }
  throw new Error(`${index} lists no ${version} release for ${platform}. Choose another KEELSON_KUBERNETES_VERSION.`);
}

async function unpack(file: string, bin: string): Promise<void> {
  const wanted = new Set(CORE_PROGRAMS.map((name) => posix.join('controller-tools/envtest', name)));
  await extract({
    file,
    cwd: bin,
    strip: 2,
    strict: true,
    preserveOwner: false,
    filter: (path, entry) => wanted.has(path) && 'type' in entry && entry.type === 'File',
  });
}
