import type { Plan } from '@keelson/injection';
import {
  jsonEqual,
  KeelsonError,
  messageOf,
  resourceName,
  type Clock,
  type Frozen,
  type Kind,
  type Labels,
} from '@keelson/kube';
import {
  CustomResourceDefinition,
  MutatingWebhookConfiguration,
  Namespace,
  ValidatingWebhookConfiguration,
} from '@keelson/kube/kinds';
import { ConversionWebhook, webhookInstallation } from '@keelson/webhook';
import { NotModelledError, type MemoryServer } from '../memory/index.js';
import type { AdmissionAttempt, Stored } from '../memory/types.js';
import { holds } from './conditions.js';
import { ruleMatch, selectorsMatch, type WebhookEntry } from './matching.js';
import { Replicas, type Deliver, type Endpoint } from './replicas.js';
import { failedCall, outcomeOf, requestOf, responseIn, reviewOf } from './review.js';

const DEFAULT_TIMEOUT_SECONDS = 10;
/** Never read, but a program that authorizes insists on being given them. */
export const FILES = { certDir: 'in process', clientCa: 'in process' };

interface Installation {
  readonly name: string;
  readonly systemNamespace: string;
  /** Among them are those that the program converts. */
  readonly kinds?: readonly Kind[];
}

/** Makes a `MemoryServer` call the webhooks that are registered in it, in this process and without certificates. */
export class MemoryWebhooks {
  readonly #server: MemoryServer;
  readonly #replicas: Replicas;
  /** By the namespace and name of each of their Services. */
  readonly #programs = new Map<string, string>();
  #calls = 0;

  constructor(server: MemoryServer, clock: Clock) {
    this.#server = server;
    this.#replicas = new Replicas(clock);
  }

  /** Stores the webhook configurations of a program's manifests. They intercept nothing until it has started. */
  install(plan: Plan, { name, systemNamespace, kinds = [] }: Installation): void {
    const { objects, conversions } = webhookInstallation(plan, {
      program: name,
      systemNamespace,
      selector: {},
      targetPort: 0,
      ...FILES,
    });
    for (const object of objects) {
      if (object.kind === 'Service') this.#programs.set(`${systemNamespace}/${object.metadata.name}`, name);
      else this.#server.seed(object);
    }
    for (const [crd, conversion] of Object.entries(conversions)) this.#installConversion(crd, conversion, kinds);
    for (const { crd, convert } of plan.declared(ConversionWebhook)) this.#server.convertWith(crd, convert);
    if (objects.length === 0) return;
    if (!this.#server.get(Namespace, { name: systemNamespace })) {
      this.#server.seed({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: systemNamespace } });
    }
    this.#server.admission = {
      mutate: this.#phase(MutatingWebhookConfiguration, (entries, attempt) => this.#mutate(entries, attempt)),
      validate: this.#phase(ValidatingWebhookConfiguration, (entries, attempt) => this.#validate(entries, attempt)),
    };
  }

  /** For one process. `deliver` decides when each call reaches it, and when its reply gets back. */
  endpoint(deliver: Deliver = (run) => run()): Endpoint {
    return this.#replicas.endpoint(deliver);
  }

  /** Posts a review to a path of a program, as the API server does to an authorization webhook. */
  post(
    program: string,
    path: string,
    review: object,
    timeoutSeconds: number = DEFAULT_TIMEOUT_SECONDS,
  ): Promise<unknown> {
    return this.#replicas.post(program, path, review, timeoutSeconds * 1000);
  }

  #installConversion(name: string, conversion: object, kinds: readonly Kind[]): void {
    const known = kinds.filter((kind) => resourceName(kind) === name).map((kind) => kind.crd ?? kind.standIn);
    const crd = this.#server.get(CustomResourceDefinition, { name }) ?? known.find(Boolean);
    if (!crd) {
      throw new KeelsonError(
        `The program converts ${name}, whose CustomResourceDefinition is unknown. Add that to "objects", or a Kind that has it to "kinds".`,
      );
    }
    this.#server.seed({ ...crd, spec: { ...(crd.spec as object), conversion } });
  }

  /** Most writes concern no webhook, and need not wait for a promise. */
  #phase<T>(
    kind: Kind,
    run: (entries: WebhookEntry[], attempt: AdmissionAttempt) => Promise<T>,
  ): (attempt: AdmissionAttempt) => Promise<T> | undefined {
    return (attempt) => {
      const entries = this.#entries(kind, attempt);
      return entries.length > 0 ? run(entries, attempt) : undefined;
    };
  }

  async #mutate(entries: WebhookEntry[], attempt: AdmissionAttempt): Promise<Stored | undefined> {
    const idOf = ({ name, clientConfig: { service } }: WebhookEntry): string => `${service?.name}/${name}`;
    const sinceChange: string[] = [];
    const again = new Set<string>();
    let { object } = attempt;
    for (const second of [false, true]) {
      if (second && again.size === 0) break;
      // As in the real server, the second round goes by the configurations as they are by then.
      for (const entry of second ? this.#entries(MutatingWebhookConfiguration, attempt) : entries) {
        const current = { ...attempt, object };
        if ((second && !again.has(idOf(entry))) || !this.#applies(entry, current)) continue;
        object = await this.#call(entry, current);
        if (!jsonEqual(object, current.object)) for (const earlier of sinceChange.splice(0)) again.add(earlier);
        if (entry.reinvocationPolicy === 'IfNeeded') sinceChange.push(idOf(entry));
      }
    }
    return object === attempt.object ? undefined : object;
  }

  async #validate(entries: WebhookEntry[], attempt: AdmissionAttempt): Promise<void> {
    await Promise.all(
      entries.filter((entry) => this.#applies(entry, attempt)).map((entry) => this.#call(entry, attempt)),
    );
  }

  /** Those whose rules match, in the order in which they are called. */
  #entries(kind: Kind, attempt: AdmissionAttempt): WebhookEntry[] {
    if (attempt.kind.group === kind.group) return [];
    return (this.#server.list(kind) as readonly Frozen<MutatingWebhookConfiguration>[])
      .toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1))
      .flatMap(({ webhooks = [] }) => webhooks)
      .filter((entry) => {
        const match = ruleMatch(entry, attempt);
        if (match !== 'equivalent' || entry.matchPolicy === 'Exact') return match === 'exact';
        throw new NotModelledError(`converting a ${attempt.kind.kind} to the version that webhook ${entry.name} takes`);
      });
  }

  #applies(entry: WebhookEntry, attempt: AdmissionAttempt): boolean {
    if (!selectorsMatch(entry, attempt, this.#namespaceLabels(attempt))) return false;
    const { object = null, old: oldObject = null } = attempt;
    const variables = { request: requestOf(attempt), object, oldObject };
    return (entry.matchConditions ?? []).every(({ name, expression }) => {
      try {
        return holds(expression, variables);
      } catch (error) {
        throw new NotModelledError(`the match condition ${name} of webhook ${entry.name} (${messageOf(error)})`);
      }
    });
  }

  #namespaceLabels({ kind, object, old }: AdmissionAttempt): Labels | undefined {
    const own = (object ?? old)?.metadata;
    const isNamespace = kind.group === '' && kind.kind === 'Namespace';
    const name = isNamespace ? own?.name : own?.namespace;
    if (!name) return undefined;
    const labels = isNamespace ? own?.labels : this.#server.get(Namespace, { name })?.metadata.labels;
    return { ...labels, 'kubernetes.io/metadata.name': name };
  }

  async #call(entry: WebhookEntry, attempt: AdmissionAttempt): Promise<Stored | undefined> {
    const { name, clientConfig, failurePolicy, timeoutSeconds } = entry;
    const { service } = clientConfig;
    const program = this.#programs.get(`${service?.namespace}/${service?.name}`);
    if (!program) throw new NotModelledError(`calling webhook ${name}, which no program of this test serves`);
    const review = reviewOf(attempt, String(++this.#calls));
    return await this.post(program, service?.path ?? '/', review, timeoutSeconds)
      .then(responseIn)
      .then(
        (response) => outcomeOf(name, response, attempt.object),
        (error: unknown) =>
          failurePolicy === 'Ignore' ? attempt.object : Promise.reject(failedCall(name, messageOf(error))),
      );
  }
}
