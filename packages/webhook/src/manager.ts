import { ApiError, backoff, findCause, KeelsonError, messageOf, sleep, withDeadline, type Frozen } from '@keelson/kube';
import type { CustomResourceDefinition } from '@keelson/kube/kinds';
import { combineLatest } from 'rxjs';
import type { Certificates } from './certificates/certificates.js';
import { followClientAuthorities } from './certificates/client-authorities.js';
import { CertificatesInFiles } from './certificates/in-files.js';
import { InMemoryCertificates, LOOPBACK } from './certificates/in-memory.js';
import { CertificatesInSecret } from './certificates/in-secret.js';
import { NoCertificates } from './certificates/none.js';
import {
  assertAuthorizerFiles,
  entryName,
  namesOf,
  phasesOf,
  type AdmissionWebhook,
  type AuthorizationWebhook,
  type ConversionWebhook,
  type AdmissionPhase,
} from './declarations.js';
import { AdmissionRegistration, type RegisteredAdmission } from './registration/admission-registration.js';
import { ApiServers } from './registration/api-servers.js';
import { ConversionRegistration } from './registration/conversion-registration.js';
import { fixedKeys, KeyRotation, splitPath } from './registration/path-keys.js';
import { notAnswering, PROBE_PATH, probeRoute } from './registration/probe.js';
import type { RegistrationContext } from './registration/registration.js';
import { DynamicScope } from './registration/scope.js';
import type { ScopeRevision } from './registration/scope-revisions.js';
import type { RetryingTask } from './retrying-task.js';
import type { WebhookObserver } from './server/observer.js';
import { WebhookServer } from './server/server.js';
import type { WebhookOptions } from './options.js';
import type { Webhooks, WebhookScope } from './admission/types.js';

type ManagerContext = Omit<RegistrationContext, 'certificates' | 'origin'>;

const CONFIRM_TIMEOUT_MS = 5000;
const WARN_AFTER_MS = 15_000;

/** Runs all webhooks of a program. They add themselves as they are made, which is before anything starts. */
export class WebhookManager implements Webhooks {
  readonly server: WebhookServer;
  readonly apiServers: ApiServers;
  readonly admissions: RegisteredAdmission[] = [];
  readonly conversions: ConversionWebhook[] = [];
  readonly authorizations: AuthorizationWebhook[] = [];
  /** The conversions that the API server has called. */
  readonly called = new Set<ConversionWebhook>();
  readonly #context: ManagerContext;
  readonly #options: WebhookOptions;
  readonly #configurations = new Map<AdmissionPhase, AdmissionRegistration>();
  readonly #definitions = new Map<ConversionWebhook, ConversionRegistration>();
  readonly #registrations: (AdmissionRegistration | ConversionRegistration)[] = [];
  #certificates: Certificates | undefined;
  #clientAuthorities: RetryingTask | undefined;
  #failedRequests: { unsubscribe(): void } | undefined;
  #active = false;
  #everAdmitted = false;
  #stopped: Promise<void> | undefined;

  constructor(context: ManagerContext, options: WebhookOptions, observer: WebhookObserver) {
    this.#context = context;
    this.#options = options;
    this.server = new WebhookServer(context.clock, context.log, observer);
    this.apiServers = new ApiServers(context);
  }

  get active(): boolean {
    return this.#active;
  }

  async start(signal: AbortSignal): Promise<void> {
    const webhooks = this.admissions.map(({ webhook }) => webhook);
    const registers = webhooks.length + this.conversions.length > 0;
    if (!registers && this.authorizations.length === 0) return;
    const { inProcess, conversionOnly } = this.#options;
    const context = inProcess ? this.#serveInProcess(inProcess) : await this.#serve(signal);
    if (this.authorizations.length > 0) {
      const urls = this.authorizations.map(({ path }) => `${context.origin ?? ''}${path}`);
      context.log.info('Serving authorization webhooks', { at: urls.join(' ') });
    }
    if (!registers) return;
    // The probe reaches only conversion pods that are ready, so they must not wait for it.
    const phases = conversionOnly ? [] : phasesOf(webhooks, this.conversions);
    for (const phase of phases) {
      const keys = inProcess ? fixedKeys : new KeyRotation(context.clock);
      this.#configurations.set(phase, new AdmissionRegistration(context, phase, this.admissions, keys));
    }
    const configurations = [...this.#configurations.values()];
    const standingBy = (): boolean => configurations.some((configuration) => configuration.standingBy);
    for (const webhook of this.conversions)
      this.#definitions.set(webhook, new ConversionRegistration(context, webhook, standingBy));
    const conversions = [...this.#definitions.values()];
    this.#registrations.push(...configurations, ...conversions);
    if (context.origin && !(await this.#isReachable(signal))) return await this.stop();

    for (const configuration of configurations) configuration.registerAll();
    for (const registration of this.#registrations) await registration.watch(signal);
    const { certificates } = context;
    certificates.changes.subscribe(() => this.#registrations.forEach(({ task }) => task.trigger()));
    combineLatest(this.#registrations.map(({ bundle }) => bundle)).subscribe(([first, ...others]) => {
      certificates.published(!conversionOnly && others.every((other) => other === first) ? first : undefined);
    });
    context.configProblems.changes.subscribe(() => phases.forEach((phase) => this.revise(phase)));
    // While this replica cannot reach the API server, the API server may not reach it either.
    this.#failedRequests = context.cluster.requests.subscribe(({ status }) => status ?? this.#keysExposed());
    for (const { task } of conversions) await this.#retryUntilRegistered(() => task.run(), signal);
    this.#active = true;
    for (const phase of phases) await this.confirm(phase, signal);
    for (const conversion of conversions) await conversion.confirm((webhook) => this.called.has(webhook), signal);
    context.log.info(conversionOnly ? 'Serving conversion' : 'The API server calls the webhooks');
  }

  /** Whether a path of a webhook is one that only the API server knows, or the public one while that is in use. */
  async admits({ path: base, phase }: AdmissionWebhook, called: string, signal: AbortSignal): Promise<boolean> {
    const path = splitPath(called);
    if (path.base !== base || !(await this.#configurations.get(phase)?.accepts(path.key))) return false;
    // The first call shows that the Service leads here, so an outage has ended. One that is given up has failed.
    if (!this.#everAdmitted) this.outageEnded();
    if (signal.aborted) this.#keysExposed();
    this.#everAdmitted = true;
    signal.addEventListener('abort', () => this.#keysExposed(), { once: true });
    return true;
  }

  /** This replica has begun to answer, so calls may have failed until now. */
  outageEnded(): void {
    if (this.#active) for (const configuration of this.#configurations.values()) configuration.outageEnded();
  }

  /** Has the keys of the paths replaced soon, because calls may have failed. */
  #keysExposed(): void {
    if (this.#active) for (const configuration of this.#configurations.values()) configuration.keyExposed();
  }

  /** The CustomResourceDefinition of a conversion as the cluster has it, if that is known. */
  definitionOf(webhook: ConversionWebhook): Frozen<CustomResourceDefinition> | undefined {
    return this.#definitions.get(webhook)?.definition;
  }

  /** Resolves once the API server acts on what this replica wants now, however long that takes. */
  async confirm(phase: AdmissionPhase, signal: AbortSignal): Promise<void> {
    const configuration = this.#configurations.get(phase);
    if (!configuration || !this.#active) return;
    await this.#retryUntilRegistered(() => this.#confirmWithin(configuration, WARN_AFTER_MS, signal), signal);
  }

  /** Registers what the webhooks of a phase now intercept. */
  revise(phase: AdmissionPhase): void {
    if (this.#active) this.#configurations.get(phase)?.task.trigger();
  }

  /** Widens a scope as `widen` does, but waits for no API server. Says from which revision on the scope is that wide. */
  async register(name: string, more: WebhookScope): Promise<ScopeRevision | undefined> {
    const { entry, scope } = this.#scopeOf(name);
    return await this.#configurations.get('mutating')?.register(entry, scope, more);
  }

  async widen(name: string, more: WebhookScope): Promise<void> {
    const { entry, scope } = this.#scopeOf(name);
    const configuration = this.#configurations.get('mutating');
    if (!configuration || !this.#active) return;
    const { clock, random } = this.#context;
    let failure: string | undefined;
    const late = (): Error =>
      new KeelsonError(
        `The API server has not taken up the wider scope of webhook "${name}": ${failure ?? configuration.probe.lastProblem}`,
      );
    await withDeadline({ clock, ms: CONFIRM_TIMEOUT_MS, error: late }, async (signal) => {
      for (let failures = 1; ; failures++) {
        try {
          return await configuration.widen(entry, scope, more, signal);
        } catch (error) {
          if (signal.aborted || isRefusal(error)) throw error;
          failure = messageOf(error);
        }
        await sleep(clock, backoff(failures, 50, 500, random), signal);
      }
    });
  }

  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  #scopeOf(name: string): { entry: string; scope: DynamicScope } {
    const entry = entryName('mutate', name);
    const scope = this.admissions.find(({ webhook }) => webhook.name === entry)?.intercepts;
    if (!(scope instanceof DynamicScope))
      throw new KeelsonError(`The program has no mutating webhook named "${name}".`);
    return { entry, scope };
  }

  async #trustCallers(): Promise<void> {
    const { clientCa, conversionOnly } = this.#options;
    if (this.authorizations.length === 0) {
      if (clientCa && !conversionOnly)
        this.#context.log.warn('--webhook-client-ca does nothing: it guards only authorization webhooks');
      return;
    }
    if (!this.#context.settings.local) assertAuthorizerFiles(this.#options);
    if (!clientCa) return;
    this.#clientAuthorities = followClientAuthorities(this.#context, clientCa, (bundle) => this.server.trust(bundle));
    await this.#clientAuthorities.run();
  }

  #serveInProcess(caller: NonNullable<WebhookOptions['inProcess']>): RegistrationContext {
    this.server.route(PROBE_PATH, probeRoute);
    this.server.serveInProcess(caller);
    return { ...this.#context, certificates: new NoCertificates(), origin: undefined };
  }

  async #serve(signal: AbortSignal): Promise<RegistrationContext> {
    await this.#trustCallers();
    const { clock, settings } = this.#context;
    const { certDir, host } = this.#options;
    const own = (): Certificates =>
      settings.local ? new InMemoryCertificates(clock) : new CertificatesInSecret(this.#context);
    const certificates = (this.#certificates = certDir ? new CertificatesInFiles(this.#context, certDir) : own());
    await certificates.start(signal);
    this.server.route(PROBE_PATH, probeRoute);
    const port = await this.server.listen(certificates.pair, settings.webhookPort, settings.local ? LOOPBACK : host);
    this.server.setCertificate(certificates.pair);
    certificates.changes.subscribe(() => this.server.setCertificate(certificates.pair));
    return { ...this.#context, certificates, origin: settings.local ? `https://${LOOPBACK}:${port}` : undefined };
  }

  async #isReachable(signal: AbortSignal): Promise<boolean> {
    const configurations = [...this.#configurations.values()];
    // All are written first, since each may replace what a killed run left in the way.
    for (const { task } of configurations) await task.run();
    try {
      for (const configuration of configurations) await this.#confirmWithin(configuration, CONFIRM_TIMEOUT_MS, signal);
      return true;
    } catch (error) {
      if (signal.aborted || isRefusal(error)) throw error;
      this.#context.log.warn('The API server cannot reach this machine, so the program runs without webhooks', {
        error,
      });
      return false;
    }
  }

  #confirmWithin(configuration: AdmissionRegistration, ms: number, signal: AbortSignal): Promise<void> {
    const error = (): Error =>
      new KeelsonError(`The API server does not call the webhooks: ${configuration.probe.lastProblem}`);
    return withDeadline({ clock: this.#context.clock, ms, error, signal }, (limit) => configuration.confirm(limit));
  }

  /** Manifests are applied in no fixed order, and a Service takes time to find its pods. */
  async #retryUntilRegistered(attempt: () => Promise<void>, signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#context;
    for (let reported: string | undefined; ; await sleep(clock, 1000, signal)) {
      try {
        return await attempt();
      } catch (error) {
        if (signal.aborted || isRefusal(error)) throw error;
        if (reported !== messageOf(error)) log.warn('Not ready until the webhooks are registered', { error });
        reported = messageOf(error);
      }
    }
  }

  async #stop(): Promise<void> {
    const { local } = this.#context.settings;
    if (local) await this.#unregister();
    // Admissions that are still being answered may widen a scope, so the registrations outlast them.
    await this.server.close(local ? 0 : this.#options.lingerMs);
    this.#active = false;
    this.#failedRequests?.unsubscribe();
    await Promise.all(this.#registrations.map((registration) => registration.stop()));
    await Promise.all([this.#certificates?.stop(), this.#clientAuthorities?.stop()]);
  }

  async #unregister(): Promise<void> {
    const { clock, log, settings } = this.#context;
    this.#active = false;
    const stopAndUnregister = (signal: AbortSignal): Promise<unknown> =>
      Promise.all(this.#registrations.map((registration) => registration.stopAndUnregister(signal)));
    try {
      await withDeadline({ clock, ms: CONFIRM_TIMEOUT_MS, error: notAnswering }, stopAndUnregister);
    } catch (error) {
      const kinds = 'mutatingwebhookconfiguration,validatingwebhookconfiguration';
      const fix = `kubectl delete ${kinds} ${namesOf(settings).configuration} --ignore-not-found`;
      log.warn('Cannot remove the webhooks from the cluster', { error, fix });
    }
  }
}

/** Waiting will not mend it. */
const isRefusal = (error: unknown): boolean => [400, 401, 403, 422].includes(findCause(error, ApiError)?.code ?? 0);
