import { join } from 'node:path';
import { BindingError } from './error.js';
import { BindingFiles, namesIn, type ClientOptions } from './files.js';

/** Where a SinkBinding says to send CloudEvents, and how. */
export interface Sink {
  readonly url: string;
  /** Attributes to set on each CloudEvent. */
  readonly extensions: Readonly<Record<string, string>>;
  /** PEM texts to trust beside the system's: the sink's own, and then the trust bundles. */
  readonly caCerts: readonly string[];
  /** A bearer token, if the sink has an audience. It expires, so call `sink` again for each request. */
  readonly token: string | undefined;
}

/** What a SinkBinding gives this container. */
export async function sink({ root = '/', env = process.env }: ClientOptions = {}): Promise<Sink> {
  const url = env['K_SINK']?.trim();
  if (!url) {
    const message = 'K_SINK is not set. Create a SinkBinding that chooses this workload, and check that it is Ready.';
    throw new BindingError('NotBound', message);
  }
  if (!URL.canParse(url)) throw new BindingError('Invalid', 'K_SINK is no URL. Let a SinkBinding set it.');
  const bundles = new BindingFiles(join(root, 'knative-custom-certs'), 'SinkBinding');
  const trusted = await Promise.all(((await namesIn(bundles.directory)) ?? []).map((key) => bundles.find(key)));
  return {
    url,
    extensions: extensionsIn(env['K_CE_OVERRIDES']?.trim() || '{}'),
    caCerts: [env['K_CA_CERTS']?.trim(), ...trusted].flatMap((pem) => pem || []),
    token: (await new BindingFiles(join(root, 'oidc'), 'SinkBinding').find('token')) || undefined,
  };
}

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function extensionsIn(json: string): Record<string, string> {
  const invalid = (cause?: unknown): BindingError =>
    new BindingError('Invalid', 'K_CE_OVERRIDES is not like {"extensions":{"team":"a"}}. Let a SinkBinding set it.', {
      cause,
    });
  let overrides: unknown;
  try {
    overrides = JSON.parse(json);
  } catch (error) {
    throw invalid(error);
  }
  const extensions = isMap(overrides) && (overrides['extensions'] ?? {});
  if (!isMap(extensions) || Object.values(extensions).some((value) => typeof value !== 'string')) throw invalid();
  return extensions as Record<string, string>;
}
