import {
  ConfigDefinition,
  Container,
  OwnKind,
  Permission,
  Plan,
  provide,
  settings,
  systemNamespace as inSystemNamespace,
  token,
  transport,
  type Token,
} from '@keelson/injection';
import { KeelsonError, messageOf, type KubeObject } from '@keelson/kube';
import { webhookInstallation } from '@keelson/webhook';
import { parseCommandLine } from './command-line.js';
import { environmentOf } from './environment.js';
import { planOf, type Program } from './program.js';
import { AggregatedRole, OptionalGrant, UserAccess } from './roles.js';
import type { StartOptions } from './start.js';

/** A permission whose namespace is known. Without one it holds everywhere. */
export interface OutlinedRule {
  readonly group: string;
  readonly resource: string;
  readonly verbs: readonly string[];
  readonly namespace?: string | undefined;
  readonly names?: readonly string[] | undefined;
}

/** What a program needs of a cluster when it runs with some flags. It is JSON, so it can leave the process. */
export interface Outline {
  readonly format: 1 | 2;
  readonly name: string;
  readonly version?: string | undefined;
  readonly systemNamespace: string;
  /** How long reconciles may go on once the process is told to stop. */
  readonly drainMs: number;
  readonly options: Omit<StartOptions, 'overrides'>;
  readonly podLabels: Readonly<Record<string, string>>;
  readonly crds: readonly KubeObject[];
  /** The same as text, which keeps the digits of integers above 2^53 on the way out of the process. */
  readonly crdsJson?: string;
  readonly rules: readonly OutlinedRule[];
  /** The calls that it may make during admission. Absent if it admits nothing. */
  readonly admissionCalls?: readonly (OutlinedRule & { readonly namespaced: boolean })[] | undefined;
  readonly aggregates: readonly Readonly<Record<string, string>>[];
  readonly grants: readonly { name: string; description: string; rules: readonly OutlinedRule[] }[];
  /** What the program has declared, by the name of the CustomResourceDefinition. */
  readonly userAccess?: Readonly<Record<string, UserAccess['level']>>;
  /** The ConfigMaps in the system namespace that it reads its settings from. */
  readonly settings?: readonly string[];
  /** Its Services lead to the port named `webhook`. */
  readonly webhooks: {
    readonly objects: KubeObject[];
    /** `spec.conversion`, by the name of its CustomResourceDefinition. */
    readonly conversions: Record<string, object>;
    readonly skipsSystemNamespace?: boolean | undefined;
    /** The Deployment that runs the program with `--conversion-only`, if it converts. */
    readonly converter?: { readonly name: string; readonly podLabels: Readonly<Record<string, string>> } | undefined;
  };
}

const noCluster = provide(transport, {
  create: () => {
    throw new KeelsonError('it needs a cluster');
  },
});

/** Makes one value and what it injects. Nothing is started. */
function valueOf<T>(wanted: Token<T>, app: Program, options: StartOptions): T {
  const root = provide(token<unknown>(''), { inject: { wanted }, create: () => undefined });
  const plan = new Plan(root, [environmentOf(app, options), app.parts, options.overrides ?? [], noCluster]);
  try {
    return new Container(plan).get(wanted);
  } catch (cause) {
    throw new KeelsonError(
      `Cannot tell what ${wanted.name} is without running ${app.name}: ${messageOf(cause)}. ` +
        `Make it a constant or a flag.`,
      { cause },
    );
  }
}

/** Events about objects that have no namespace are kept in `default`, whatever `--namespace` says. */
function eventsInDefault(permissions: readonly Permission[]): OutlinedRule[] {
  if (!permissions.some(({ rule, namespaced }) => !namespaced && !rule.names && rule.verbs.includes('watch')))
    return [];
  return permissions
    .filter(({ rule }) => rule.resource === 'events' && rule.verbs.includes('create') && !rule.namespace)
    .map(({ rule }) => ({ ...rule, namespace: 'default' }));
}

/** Reads what a program declares, without starting it. Throws as `parseCommandLine` does for arguments. */
export function outlineOf(app: Program, args: readonly string[]): Outline {
  const { crdsOnly, ...options } = parseCommandLine(app, args);
  if (crdsOnly) throw new KeelsonError('A chart gives --crds-only to the Job that needs it. Leave it out.');
  return outlineFor(app, options);
}

/** The same, for the options of `start`. */
export function outlineFor(app: Program, given: StartOptions): Outline {
  const { overrides, ...options } = given;
  if (options.conversionOnly) {
    throw new KeelsonError('The manifests give --conversion-only to the pods that need it. Leave it out.');
  }
  const plan = planOf(app, { ...options, overrides, environment: environmentOf(app, options) });
  const { systemNamespace, drainMs, namespaces: watched } = valueOf(settings, app, given);

  const namespaces = new Map<string, string>();
  const namespaceOf = (source: Token<string>): string | undefined => {
    if (!namespaces.has(source.id)) namespaces.set(source.id, valueOf(source, app, given));
    return namespaces.get(source.id);
  };
  const resolve = ({ rule, namespaced }: Permission): OutlinedRule[] => {
    const own = typeof rule.namespace === 'object' ? namespaceOf(rule.namespace) : rule.namespace;
    const where = own ? [own] : (namespaced && watched) || [undefined];
    return where.map((namespace) => ({ ...rule, namespace }));
  };

  const { name, version } = app;
  const podLabels = { 'app.kubernetes.io/name': name };
  const install = { program: name, systemNamespace, selector: podLabels, targetPort: 'webhook' };
  const files = { certDir: options.webhookCertDir, clientCa: options.webhookClientCa };
  const { permissions, calls, ...webhooks } = webhookInstallation(plan, { ...install, ...files });
  const declared = plan.declared(Permission);
  return {
    // A command that knows only format 1 would leave out the pods that convert.
    format: webhooks.converter ? 2 : 1,
    name,
    version,
    systemNamespace,
    drainMs,
    options,
    podLabels,
    crds: plan.declared(OwnKind).flatMap(({ kind }) => (kind.crd as KubeObject | undefined) ?? []),
    rules: [...[...declared, ...permissions].flatMap(resolve), ...(options.namespace ? eventsInDefault(declared) : [])],
    admissionCalls: calls?.flatMap((call) => resolve(call).map((rule) => ({ ...rule, namespaced: call.namespaced }))),
    aggregates: plan.declared(AggregatedRole).map(({ labels }) => labels),
    grants: plan.declared(OptionalGrant).map((grant) => {
      return { name: grant.name, description: grant.description, rules: grant.permissions.flatMap(resolve) };
    }),
    userAccess: Object.fromEntries(plan.declared(UserAccess).map(({ resource, level }) => [resource, level])),
    settings: plan
      .declared(ConfigDefinition)
      .flatMap((store) => (store.namespace === inSystemNamespace ? store.name : [])),
    webhooks,
  };
}
