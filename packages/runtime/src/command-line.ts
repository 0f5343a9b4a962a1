import { provide, RootLogger, type Provision } from '@keelson/injection';
import { isDnsSubdomain, KeelsonError, messageOf } from '@keelson/kube';
import { Command, InvalidArgumentError, Option } from 'commander';
import { DEFAULTS, environmentOf, namespacesIn } from './environment.js';
import { Flag } from './flag.js';
import { controllersOf, planOf, type Program } from './program.js';
import type { StartOptions } from './start.js';

export interface CommandLine extends StartOptions {
  readonly crdsOnly?: readonly string[] | undefined;
}

function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a port up to 65535, or 0 for any free one.');
}

function count(text: string): number {
  if (/^\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a whole number of 1 or more.');
}

function rate(text: string): number {
  if (/^\d*\.?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number of requests a second, or 0 for no limit.');
}

function seconds(text: string): number {
  if (/^\d*\.?\d+s?$/.test(text)) return Number.parseFloat(text);
  throw new InvalidArgumentError('Give a number of seconds, such as 20.');
}

/** Templates render a value that is not set as empty text, which then means what leaving the flag out does. */
function namespace(text: string, previous: string | undefined): string | undefined {
  if (text === '') return previous;
  if (text.length <= 63 && !text.includes('.') && isDnsSubdomain(text)) return text;
  throw new InvalidArgumentError('The name of a namespace has up to 63 lower-case letters, digits and dashes.');
}

function namespaces(text: string, previous: string | undefined): string | undefined {
  const list = namespacesIn(text);
  if (list?.includes('')) throw new InvalidArgumentError('The list has an empty name. Remove it.');
  return list?.map((name) => namespace(name, undefined)).join() ?? previous;
}

function names(text: string, previous: readonly string[] = []): string[] {
  return [...previous, ...text.split(/[\s,]+/).filter(Boolean)];
}

function commandOf(app: Program): Command {
  const controllers = controllersOf(app).join(', ') || 'there are none';
  return new Command(app.name)
    .description(app.description ?? '')
    .option('--kubeconfig <file>', "the cluster to run against (default: as kubectl, or the pod's service account)")
    .option('--context <name>', 'the context of the kubeconfig to use')
    .addOption(
      new Option('--system-namespace <name>', "where the program's own objects are")
        .env('SYSTEM_NAMESPACE')
        .default(DEFAULTS.systemNamespace)
        .argParser(namespace),
    )
    .option('--namespace <names>', 'watch only these namespaces, with commas between (default: all)', namespaces)
    .option('--local', 'run outside the cluster: create the system namespace and missing CRDs, and listen on loopback')
    .option('--debug', 'serve /debug/ and "keelson explain" on --port, to loopback only (default: on with --local)')
    .option('--port <port>', 'where to serve /healthz, /readyz and /metrics; 0 picks a free port', port, 8080)
    .option('--webhook-port <port>', 'where to serve webhooks', port, DEFAULTS.webhookPort)
    .addOption(new Option('--bind-address <address>', 'the address to listen on (default: all)').conflicts('local'))
    .option('--webhook-cert-dir <folder>', 'serve tls.crt and tls.key from here, not a self-made certificate')
    .option('--webhook-client-ca <file>', 'authorization webhooks answer only callers with a certificate from this CA')
    .addOption(new Option('--conversion-only', 'serve conversion webhooks, and run nothing else').conflicts('local'))
    .option('--crds-only <names>', "create or upgrade these of the program's CRDs, and exit", names)
    .option('--disable-ha', 'run as the only replica, without leader election')
    .option('--disable-controllers <names>', `controllers to leave out, with commas between (${controllers})`, names)
    .option('--workers <count>', 'how many keys each controller reconciles at once', count, DEFAULTS.workers)
    .option('--kube-api-qps <rate>', 'the most requests a second to the API server (default: no limit)', rate)
    .option(
      '--shutdown-timeout <seconds>',
      'how long running reconciles may take to end on SIGTERM',
      seconds,
      DEFAULTS.drainMs / 1000,
    )
    .addOption(
      new Option('--log-level <level>', 'how much to log (default: as config-logging says, or info)').choices(
        RootLogger.LEVELS,
      ),
    )
    .version(app.version ?? 'unknown', '--version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .exitOverride();
}

function addFlag(command: Command, { syntax, help, parse, fallback, repeats }: Flag): Option {
  const option = new Option(syntax, help);
  const taken = (other: Option): boolean =>
    other.attributeName() === option.attributeName() || (!!option.short && other.short === option.short);
  if (command.createHelp().visibleOptions(command).some(taken)) {
    throw new KeelsonError(`${command.name()} has two flags like ${syntax}. Give one of them another name.`);
  }
  if (repeats) option.argParser((text, before: readonly string[] | undefined) => [...(before ?? []), text]);
  else if (fallback !== undefined) option.default(fallback);
  if (parse) {
    option.argParser((text) => {
      try {
        return parse(text);
      } catch (error) {
        throw new InvalidArgumentError(messageOf(error));
      }
    });
  }
  command.addOption(option);
  return option;
}

/** Throws a `CommanderError` once it has printed the help, the version, or what is wrong with the arguments. */
export function parseCommandLine(app: Program, args: readonly string[]): CommandLine {
  const command = commandOf(app);
  // Every controller counts here, so that disabling one does not make its flags an error.
  const declared = planOf(app, { environment: environmentOf(app, {}), beforeFlags: true }).declared(Flag);
  const own = declared.map((flag) => ({ flag, attribute: addFlag(command, flag).attributeName() }));
  command.parse(args, { from: 'user' });

  const overrides: Provision[] = own
    .filter(({ attribute }) => command.getOptionValueSource(attribute) === 'cli')
    .map(({ flag, attribute }) => provide(flag.token, { value: command.getOptionValue(attribute) as unknown }));
  const standard = Object.entries(command.opts()).filter(([name]) => !own.some(({ attribute }) => attribute === name));
  const {
    kubeApiQps,
    shutdownTimeout = 0,
    ...options
  }: CommandLine & { kubeApiQps?: number; shutdownTimeout?: number } = Object.fromEntries(standard);
  return {
    ...options,
    namespace: options.namespace || undefined,
    qps: kubeApiQps || undefined,
    drainMs: shutdownTimeout * 1000,
    overrides,
  };
}
