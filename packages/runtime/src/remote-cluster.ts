import { metrics } from '@keelson/diagnostics';
import { clock, logger, random, settings, token, type Token } from '@keelson/injection';
import { Cluster, connect, KeelsonError, messageOf, type ConnectOptions } from '@keelson/kube';
import { firstContact } from './first-contact.js';
import { flag } from './flag.js';

/** A further cluster, for the `cluster` option of other tokens. Provide its two settings to do without the flags. */
export interface RemoteCluster extends Token<Cluster> {
  readonly kubeconfig: Token<ConnectOptions['kubeconfig']>;
  readonly context: Token<string | undefined>;
}

/**
 * Declares a cluster besides the program's own, with the flags `--<name>-kubeconfig` and `--<name>-context`. The program
 * starts only if it answers. Its requests are counted in `/metrics`, and its connections close when the program stops.
 *
 * @example
 * ```ts
 * const edge = remoteCluster('edge');
 * const inject = { copies: lister(Namespace, { cluster: edge }) };
 * ```
 */
export function remoteCluster(name: string): RemoteCluster {
  if (!/^[a-z][a-z\d]*(-[a-z\d]+)*$/.test(name)) {
    throw new KeelsonError(
      `"${name}" cannot name a cluster, because flags are named after it. Use lower-case letters, digits and dashes.`,
    );
  }
  const kubeconfig = flag(`--${name}-kubeconfig <path>`, `the kubeconfig of the ${name} cluster (required)`);
  const context = flag(`--${name}-context <name>`, `the context to use in --${name}-kubeconfig`);
  const unusable = (cause: unknown): KeelsonError =>
    new KeelsonError(`Cannot use the ${name} cluster (--${name}-kubeconfig): ${messageOf(cause)}`, { cause });

  const connection = token(`the ${name} cluster`, {
    inject: { kubeconfig, context, clock, random, settings, metrics, logger },
    create: (given) => {
      // The usual search would find the program's own cluster, and the writes meant for this one would land there.
      if (!given.kubeconfig)
        throw new KeelsonError(`The ${name} cluster has no kubeconfig. Give --${name}-kubeconfig <path>.`);
      const { program, qps } = given.settings;
      try {
        const transport = connect({ kubeconfig: given.kubeconfig, context: given.context, userAgent: program });
        const cluster = new Cluster({
          transport,
          clock: given.clock,
          random: given.random,
          qps,
          fieldManager: program,
        });
        given.metrics.observe(cluster);
        return { cluster, log: given.logger };
      } catch (error) {
        throw unusable(error);
      }
    },
    async start({ cluster, log }, signal) {
      const version = await firstContact(cluster, signal).catch((error: unknown) => {
        throw error === signal.reason ? error : unusable(error);
      });
      log.info('Connected', { cluster: name, server: cluster.server, version });
    },
    stop: ({ cluster }) => cluster.close(),
  });
  return {
    ...token(name, { inject: { connection }, create: (given) => given.connection.cluster }),
    kubeconfig,
    context,
  };
}
