import { permissionsFor, systemNamespace, type Permission, type Plan } from '@keelson/injection';
import type { KubeObject } from '@keelson/kube';
import { Lease, Secret, type Service } from '@keelson/kube/kinds';
import { admissionCalls } from './admission/calls.js';
import {
  AdmissionWebhook,
  assertAuthorizerFiles,
  AuthorizationWebhook,
  ConversionWebhook,
  namesOf,
  phasesOf,
  type ProgramInstall,
} from './declarations.js';
import {
  byService,
  configurationKind,
  installedConversion,
  installedEntries,
  SERVICE_PORT,
} from './registration/entries.js';
import { sparesNamespaces } from './registration/interception.js';
import type { WebhookOptions } from './options.js';

export const RECONCILE_VERBS = ['get', 'list', 'watch', 'update'];

/** The first certificate, and the probe's dry run. Kubernetes cannot limit `create` by name. */
export const COMMON_PERMISSIONS: readonly Permission[] = [Secret, Lease].flatMap((kind) =>
  permissionsFor(kind, ['create'], { namespace: systemNamespace }),
);

export interface InstallOptions extends ProgramInstall, Pick<WebhookOptions, 'certDir' | 'clientCa'> {
  /** The labels of the program's pods. */
  readonly selector: Readonly<Record<string, string>>;
  /** The number or name of the pods' webhook port. */
  readonly targetPort: number | string;
}

/** What a cluster needs for the webhooks of a program. All is empty if it has none. */
export interface WebhookInstallation {
  /** Services and webhook configurations, without the fields that the process writes. */
  readonly objects: KubeObject[];
  /** Those on objects named after the program. The plan declares the rest. */
  readonly permissions: Permission[];
  /** What it may ask of the API server while that waits for an admission. Absent if it admits nothing. */
  readonly calls?: Permission[] | undefined;
  /** `spec.conversion`, by the name of its CustomResourceDefinition. */
  readonly conversions: Record<string, object>;
  /** Whether some webhook never sees the objects in the system namespace. */
  readonly skipsSystemNamespace?: boolean | undefined;
  /** The Deployment that runs the program with `--conversion-only`, if it converts. */
  readonly converter?: { readonly name: string; readonly podLabels: Readonly<Record<string, string>> } | undefined;
}

/** A handler may widen the scope of a `mutating` webhook, which rewrites its configuration. */
function wideningCalls(admissions: readonly AdmissionWebhook[]): Permission[] {
  const scoped = admissions.some(({ target }) => !target);
  return scoped ? permissionsFor(configurationKind('mutating'), ['get', 'update']) : [];
}

export function webhookInstallation(plan: Plan, options: InstallOptions): WebhookInstallation {
  const admissions = plan.declared(AdmissionWebhook);
  const conversions = plan.declared(ConversionWebhook);
  const phases = phasesOf(admissions, conversions);
  const authorizes = plan.declared(AuthorizationWebhook).length > 0;
  if (authorizes) assertAuthorizerFiles(options);
  if (phases.length === 0 && !authorizes) return { objects: [], permissions: [], conversions: {} };
  const names = namesOf(options);
  const address = byService(options);
  const { selector, targetPort, systemNamespace: namespace } = options;
  const service = (name: string, more?: Service['spec']): Service => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name },
    spec: { selector: { ...selector }, ports: [{ name: 'webhook', port: SERVICE_PORT, targetPort }], ...more },
  });
  if (phases.length === 0) return { objects: [service(names.service)], permissions: [], conversions: {} };
  const configurations = phases.map((phase) => {
    const { apiVersion, kind } = configurationKind(phase);
    const webhooks = installedEntries(phase, admissions, address);
    return { apiVersion, kind, metadata: { name: names.configuration }, webhooks };
  });
  // A replica's caches need conversion before it is ready, and an unready pod may not be listening. So conversion has pods
  // of its own, which are ready once they listen. The probe is simply sent again if it reaches a pod that does not.
  const name = names.conversionDeployment;
  const converter = conversions.length > 0 ? { name, podLabels: { 'app.kubernetes.io/name': name } } : undefined;
  const startup = converter ? { selector: converter.podLabels } : { publishNotReadyAddresses: true };
  return {
    objects: [service(names.service), service(names.startupService, startup), ...configurations],
    converter,
    skipsSystemNamespace: admissions.some(({ target }) => !target || sparesNamespaces(target)),
    calls: admissions.length > 0 ? [...admissionCalls(plan), ...wideningCalls(admissions)] : undefined,
    permissions: [
      ...permissionsFor(Secret, RECONCILE_VERBS, { namespace: systemNamespace, names: [names.secret] }),
      ...phases.flatMap((phase) =>
        permissionsFor(configurationKind(phase), RECONCILE_VERBS, { names: [names.configuration] }),
      ),
    ],
    conversions: Object.fromEntries(conversions.map(({ crd, path }) => [crd, installedConversion(path, address)])),
  };
}
