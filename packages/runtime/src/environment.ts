import {
  logger,
  provide,
  RootLogger,
  settings,
  transport,
  type Logger,
  type LogLevel,
  type Part,
  type Settings,
} from '@keelson/injection';
import { connect, type ConnectOptions, type Transport } from '@keelson/kube';
import { webhookOptions } from '@keelson/webhook';
import { localHostname } from './installed-copy.js';
import type { Program } from './program.js';

export const DEFAULTS = {
  systemNamespace: 'keelson-system',
  webhookPort: 8443,
  workers: 8,
  drainMs: 20_000,
} as const;

type Optional<T> = { readonly [K in keyof T]?: T[K] | undefined };

export interface EnvironmentOptions
  extends Optional<Omit<Settings, 'program' | 'namespaces'>>, Pick<ConnectOptions, 'kubeconfig' | 'context'> {
  /** Takes the place of a kubeconfig. It stays open when the program stops. */
  readonly transport?: Transport | undefined;
  /** Without it, the level follows the ConfigMap `config-logging`. */
  readonly logLevel?: LogLevel | undefined;
  /** Takes the place of the logger that writes to standard error. */
  readonly log?: Logger | undefined;
  /** Where probes and webhooks listen. Default: every address, or loopback with `local`. */
  readonly bindAddress?: string | undefined;
  /** A folder with `tls.crt` and `tls.key` for the webhooks to serve, in place of a self-made certificate. */
  readonly webhookCertDir?: string | undefined;
  /** A file of CAs. Authorization webhooks answer only callers with a client certificate from one of them. */
  readonly webhookClientCa?: string | undefined;
  /** Serves the program's conversion webhooks, and runs none of its other parts. */
  readonly conversionOnly?: boolean | undefined;
  /** How long webhooks go on serving when asked to stop, while their Service learns of it. Default: 0. */
  readonly webhookLingerMs?: number | undefined;
}

/** The names in `--namespace`. Without any, all namespaces are watched. */
export function namespacesIn(list: string | undefined): string[] | undefined {
  return list ? [...new Set(list.split(',').map((name) => name.trim()))] : undefined;
}

export function hostOf({ bindAddress, local }: EnvironmentOptions): string | undefined {
  return bindAddress ?? (local ? '127.0.0.1' : undefined);
}

/** The caller owns a transport that it passes in, so stopping the program must not close it. */
function withoutClose(given: Transport): Transport {
  return {
    server: given.server,
    get certificateAuthority() {
      return given.certificateAuthority;
    },
    request: (request) => given.request(request),
    watch: (request) => given.watch(request),
    close: () => Promise.resolve(),
  };
}

/** Provides what every program expects of its process. */
export function environmentOf({ name, version }: Program, options: EnvironmentOptions): Part {
  const { kubeconfig, context, namespace, qps, resyncMs, hostname } = options;
  const userAgent = version ? `${name}/${version}` : name;
  return [
    provide(settings, {
      value: {
        program: name,
        systemNamespace: options.systemNamespace ?? DEFAULTS.systemNamespace,
        webhookPort: options.webhookPort ?? DEFAULTS.webhookPort,
        workers: options.workers ?? DEFAULTS.workers,
        local: options.local ?? false,
        disableHa: options.disableHa ?? false,
        drainMs: options.drainMs ?? DEFAULTS.drainMs,
        namespace,
        namespaces: namespacesIn(namespace),
        qps,
        resyncMs,
        hostname: options.local ? localHostname(hostname) : hostname,
      },
    }),
    provide(webhookOptions, {
      value: {
        host: hostOf(options),
        certDir: options.webhookCertDir,
        clientCa: options.webhookClientCa,
        lingerMs: options.webhookLingerMs,
        conversionOnly: options.conversionOnly,
      },
    }),
    provide(logger, { create: () => options.log ?? new RootLogger({ level: options.logLevel }) }),
    provide(transport, {
      create: () => (options.transport ? withoutClose(options.transport) : connect({ kubeconfig, context, userAgent })),
    }),
  ];
}
