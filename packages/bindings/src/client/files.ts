import { readdir, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { BindingError } from './error.js';

/** Replaces the file system root and the environment, as in a test. */
export interface ClientOptions {
  /** Stands for `/`, outside a pod. */
  readonly root?: string;
  /** Default: `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** What Kubernetes allows as a key of a Secret. It has no separator and does not start with `..`. */
export function isKey(name: string): boolean {
  return /^[\w.-]+$/.test(name) && name !== '.' && !name.startsWith('..');
}

/** Nothing if the path does not lead to the right sort of thing. */
async function ifThere<T>(path: string, read: (path: string) => Promise<T>): Promise<T | undefined> {
  try {
    return await read(path);
  } catch (cause) {
    const { code = 'an error' } = cause as NodeJS.ErrnoException;
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(code)) return undefined;
    throw new BindingError('Unreadable', `Reading ${path} gave ${code}. Check the pod's user and fsGroup.`, { cause });
  }
}

/** In order, and without the kubelet's own entries. Nothing if there is no such directory. */
export async function namesIn(directory: string): Promise<string[] | undefined> {
  return (await ifThere(directory, (path) => readdir(path)))?.filter(isKey).sort();
}

/** The keys that a binding has mounted in one directory. Nothing is cached, so each call sees a rotated Secret. */
export class BindingFiles {
  readonly directory: string;
  readonly #kind: string;

  /** Errors name `kind` as what should have mounted the directory. */
  constructor(directory: string, kind = 'binding') {
    this.directory = directory;
    this.#kind = kind;
  }

  /** The names of the keys. */
  async keys(): Promise<string[]> {
    const keys = await namesIn(this.directory);
    if (keys) return keys;
    throw new BindingError(
      'NotBound',
      `There is no ${this.directory}. Create a ${this.#kind} that chooses this workload, and check that it is Ready.`,
    );
  }

  /** A key's text, without the white space around it. */
  async get(key: string): Promise<string> {
    return (await this.bytes(key)).toString().trim();
  }

  /** As `get`, but a key may be absent. */
  async find(key: string): Promise<string | undefined> {
    return (await this.#snapshot([key]))[0]?.toString().trim();
  }

  /** A key exactly as it is stored. */
  async bytes(key: string): Promise<Buffer> {
    return (await this.read([key]))[key] as Buffer;
  }

  /** Several keys, all from one version of the Secret. */
  async read<const Key extends string>(keys: readonly Key[]): Promise<Record<Key, Buffer>> {
    const values = await this.#snapshot(keys);
    const missing = keys.filter((_, at) => !values[at]);
    if (missing.length > 0) {
      const present = (await this.keys()).join(', ') || 'no keys';
      const message = `${this.directory} lacks ${missing.join(' and ')}; it has ${present}. Add that to the Secret of the ${this.#kind}.`;
      throw new BindingError('KeyMissing', message);
    }
    return Object.fromEntries(keys.map((key, at) => [key, values[at]])) as Record<Key, Buffer>;
  }

  /** The kubelet writes each version to a new directory, and then points `..data` at it. */
  async #snapshot(keys: readonly string[]): Promise<(Buffer | undefined)[]> {
    const bad = keys.find((key) => !isKey(key));
    if (bad !== undefined) {
      throw new BindingError('Invalid', `${JSON.stringify(bad)} is no key. Use letters, digits, "-", "_" and ".".`);
    }
    const current = (): Promise<string | undefined> =>
      ifThere(join(this.directory, '..data'), (path) => realpath(path));
    for (;;) {
      const version = await current();
      const paths = keys.map((key) => join(version ?? this.directory, key));
      const values = await Promise.all(paths.map((path) => ifThere(path, (file) => readFile(file))));
      if ((await current()) === version) return values;
    }
  }
}
