import type { NamespaceSource, Token } from '@keelson/injection';
import { isDnsSubdomain, KeelsonError, resourceName, type Kind, type KubeObject } from '@keelson/kube';
import type { Observable } from 'rxjs';
import type { WebhookOptions } from './options.js';
import type { AdmissionOptions, Operation, Selectors } from './admission/types.js';

export type AdmissionPhase = 'mutating' | 'validating';

/** What a webhook of one kind intercepts. */
export interface AdmissionTarget extends Selectors {
  readonly kind: Kind;
  readonly operations: readonly Operation[];
  readonly namespace?: NamespaceSource | undefined;
  /** Only the object with this name. */
  readonly objectName?: string | undefined;
  readonly subresource?: 'status' | undefined;
  readonly enabled?: Token<Observable<boolean>> | undefined;
}

/** Declares one entry of a webhook configuration. */
export class AdmissionWebhook {
  readonly phase: AdmissionPhase;
  readonly name: string;
  readonly path: string;
  readonly sideEffects: string;
  readonly failurePolicy: string;
  readonly timeoutSeconds: number;
  /** Absent when the scope is only known at run time. */
  readonly target: AdmissionTarget | undefined;
  /**
   * Its path also tells which revision of the configuration the caller uses. Only the process can write that, so this
   * webhook has no public entry.
   */
  readonly checksRevision: boolean;

  constructor(
    verb: 'default' | 'validate' | 'mutate' | 'check',
    name: string,
    { sideEffects = 'None', failurePolicy = 'Fail', timeoutSeconds = 10 }: Omit<AdmissionOptions<never>, 'inject'>,
    target?: AdmissionTarget,
  ) {
    this.phase = verb === 'validate' ? 'validating' : 'mutating';
    this.checksRevision = verb === 'check';
    this.name = this.checksRevision ? privateName(entryName(verb, name)) : entryName(verb, name);
    this.path = `/${verb}/${name}`;
    this.sideEffects = sideEffects;
    this.failurePolicy = failurePolicy;
    this.timeoutSeconds = timeoutSeconds;
    this.target = target;
    if (!isDnsSubdomain(privateName(this.name))) {
      throw new KeelsonError(`"${name}" cannot name a webhook. Use lower-case letters, digits, dots and dashes.`);
    }
    if (!Number.isInteger(timeoutSeconds) || timeoutSeconds < 1 || timeoutSeconds > 30) {
      throw new KeelsonError(
        `Webhook "${name}" has timeoutSeconds ${timeoutSeconds}. Use a whole number from 1 to 30.`,
      );
    }
  }
}

/** Declares that the program converts between the versions of a CustomResourceDefinition. */
export class ConversionWebhook {
  readonly crd: string;
  readonly path: string;
  readonly versions: readonly Kind[];
  /** What it answers for one object, for a server in memory, which cannot wait for a call. */
  readonly convert: (object: KubeObject, apiVersion: string) => KubeObject;

  constructor(hub: Kind, others: readonly Kind[], convert: ConversionWebhook['convert']) {
    this.convert = convert;
    this.crd = resourceName(hub);
    this.versions = [hub, ...others];
    this.path = `/convert/${this.crd}`;
  }
}

/** Declares that the program answers SubjectAccessReviews. */
export class AuthorizationWebhook {
  readonly path: string;

  constructor(path: string) {
    if (!/^(\/[\w-][\w.-]*)+$/.test(path)) {
      throw new KeelsonError(`"${path}" cannot be the path of a webhook. Use one such as /authorize.`);
    }
    this.path = path;
  }
}

/** Throws unless an authorizer has the files that it needs outside `--local`. */
export function assertAuthorizerFiles({ certDir, clientCa }: WebhookOptions): void {
  if (!certDir) {
    throw new KeelsonError(
      "The API server reads an authorization webhook's CA only once, so a self-made certificate will not do. " +
        'Give --webhook-cert-dir a folder with tls.crt and tls.key.',
    );
  }
  if (!clientCa) {
    throw new KeelsonError(
      'An authorization webhook must answer only the API server. ' +
        "Give --webhook-client-ca a file with the CA of the API server's client certificate.",
    );
  }
}

export const entryName = (verb: string, name: string): string => `${name}.${verb}.keelson.dev`;

/** The entry that takes the place of a public one, with a key in its path. */
export const privateName = (name: string): string =>
  name.replace(/(?:\.private)?\.keelson\.dev$/, '.private.keelson.dev');
export const isPrivateName = (name: string): boolean => name.endsWith('.private.keelson.dev');

/** One installation of a program. */
export interface ProgramInstall {
  readonly program: string;
  readonly systemNamespace: string;
}

export interface ObjectNames {
  readonly secret: string;
  readonly service: string;
  /** Serves the probe and conversion, without which no replica becomes ready. So it does not depend on their readiness. */
  readonly startupService: string;
  /** The Deployment whose pods only convert. */
  readonly conversionDeployment: string;
  readonly configuration: string;
}

const MAX_PROGRAM_LENGTH = 63 - '-startup'.length;

export function namesOf({ program, local }: ProgramInstall & { readonly local?: boolean }): ObjectNames {
  if (program.length > MAX_PROGRAM_LENGTH) {
    throw new KeelsonError(
      `"${program}" is too long to name the Services of its webhooks. Use up to ${MAX_PROGRAM_LENGTH} characters.`,
    );
  }
  return {
    secret: `${program}-webhook`,
    service: program,
    startupService: `${program}-startup`,
    conversionDeployment: `${program}-convert`,
    configuration: local ? `${program}.local` : program,
  };
}

/** The configurations that a program has. One that only converts still needs a home for its probe. */
export function phasesOf(
  admissions: readonly AdmissionWebhook[],
  conversions: readonly ConversionWebhook[],
): AdmissionPhase[] {
  const phases = [...new Set(admissions.map(({ phase }) => phase))].toSorted();
  return phases.length === 0 && conversions.length > 0 ? ['validating'] : phases;
}
