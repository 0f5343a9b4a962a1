import { join } from 'node:path';
import { BindingError } from './error.js';
import { BindingFiles, type ClientOptions } from './files.js';

const directories = {
  GithubBinding: 'github',
  GoogleCloudSQLBinding: 'cloudsql/secrets',
  SlackBinding: 'slack',
  SQLBinding: 'sql',
  TwitterBinding: 'twitter',
};

type Kind = keyof typeof directories;

/** Any key of the Secret that a binding of this kind has mounted. */
export function filesOf(kind: Kind, { root = '/' }: ClientOptions = {}): BindingFiles {
  if (!Object.hasOwn(directories, kind)) {
    throw new BindingError('Invalid', `${kind} mounts no Secret. Use one of ${Object.keys(directories).join(', ')}.`);
  }
  return new BindingFiles(join(root, 'var/bindings', directories[kind]), kind);
}

async function tokens<const Key extends string>(
  kind: Kind,
  keys: readonly Key[],
  options: ClientOptions | undefined,
): Promise<Record<Key, string>> {
  const files = filesOf(kind, options);
  const values = await files.read(keys);
  const entries = keys.map((key) => {
    const token = values[key].toString().trim();
    if (token) return [key, token];
    throw new BindingError(
      'KeyMissing',
      `${join(files.directory, key)} is empty. Set it in the Secret of the ${kind}.`,
    );
  });
  return Object.fromEntries(entries) as Record<Key, string>;
}

/** Reads `accessToken` from a GithubBinding's Secret. */
export async function githubToken(options?: ClientOptions): Promise<string> {
  return (await tokens('GithubBinding', ['accessToken'], options)).accessToken;
}

/** Reads `token` from a SlackBinding's Secret. */
export async function slackToken(options?: ClientOptions): Promise<string> {
  return (await tokens('SlackBinding', ['token'], options)).token;
}

/** Reads `connectionstr` from an SQLBinding's Secret. */
export async function sqlConnectionString(options?: ClientOptions): Promise<string> {
  return (await tokens('SQLBinding', ['connectionstr'], options)).connectionstr;
}

const appKeys = ['consumerKey', 'consumerSecretKey'] as const;
const userKeys = [...appKeys, 'accessToken', 'accessSecret'] as const;

/** Reads `consumerKey` and `consumerSecretKey` from a TwitterBinding's Secret. */
export function twitterApp(options?: ClientOptions): Promise<Record<(typeof appKeys)[number], string>> {
  return tokens('TwitterBinding', appKeys, options);
}

/** Reads what `twitterApp` does, with `accessToken` and `accessSecret`. */
export function twitterUser(options?: ClientOptions): Promise<Record<(typeof userKeys)[number], string>> {
  return tokens('TwitterBinding', userKeys, options);
}

/** A password may have spaces at either end, so it loses only a byte order mark and final line breaks. */
export async function cloudSqlLogin(options?: ClientOptions): Promise<{ username: string; password: string }> {
  const { username, password } = await filesOf('GoogleCloudSQLBinding', options).read(['username', 'password']);
  return { username: username.toString().trim(), password: new TextDecoder().decode(password).replace(/[\r\n]+$/, '') };
}
