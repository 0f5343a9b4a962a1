// What the controllers put in the contract. A field that is absent, empty or at its default is not written.

type Attributes = { readonly attributes?: Readonly<Record<string, string>> | undefined };
type Filters = { readonly filters?: readonly DialectedFilter[] | undefined };

/** At most one dialect. With none, it matches every event. */
export type DialectedFilter =
  | { readonly exact: Attributes }
  | { readonly prefix: Attributes }
  | { readonly suffix: Attributes }
  | { readonly all: Filters }
  | { readonly any: Filters }
  | { readonly not: { readonly filter?: DialectedFilter | undefined } }
  | { readonly cesql: { readonly expression: string } }
  | Readonly<Record<string, never>>;

export interface Reference {
  readonly uuid?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly version?: string | undefined;
  readonly kind?: string | undefined;
  readonly groupVersion?: string | undefined;
}

export interface EgressConfig {
  readonly deadLetter?: string | undefined;
  readonly deadLetterCACerts?: string | undefined;
  readonly deadLetterAudience?: string | undefined;
  readonly retry?: number | undefined;
  readonly backoffPolicy?: 'Exponential' | 'Linear' | undefined;
  /** In milliseconds. */
  readonly backoffDelay?: number | undefined;
  /** In milliseconds. */
  readonly timeout?: number | undefined;
  readonly format?: 'json' | 'binary' | undefined;
}

/** A Trigger, as the dispatcher sees it. */
export interface Egress {
  readonly uid: string;
  readonly consumerGroup: string;
  readonly destination: string;
  readonly destinationCACerts?: string | undefined;
  readonly destinationAudience?: string | undefined;
  readonly oidcServiceAccountName?: string | undefined;
  readonly filter?: Attributes | undefined;
  readonly dialectedFilter?: readonly DialectedFilter[] | undefined;
  readonly egressConfig?: EgressConfig | undefined;
  readonly deliveryOrder?: 'UNORDERED' | 'ORDERED' | undefined;
  readonly replyToOriginalTopic?: Readonly<Record<string, never>> | undefined;
  /** The rate limiter allows `max.poll.records` a second for each. */
  readonly vReplicas?: number | undefined;
  readonly featureFlags?:
    | { readonly enableRateLimiter: boolean; readonly enableOrderedExecutorMetrics: boolean }
    | undefined;
  readonly reference?: Reference | undefined;
}

/** Admits the events that pass all filters, from a sender whose token fits any matcher. */
export interface SenderPolicy {
  readonly tokenMatchers: readonly ({ readonly exact: Attributes } | { readonly prefix: Attributes })[];
  readonly filters?: readonly DialectedFilter[] | undefined;
}

export interface Ingress {
  readonly path?: string | undefined;
  readonly host?: string | undefined;
  readonly audience?: string | undefined;
  /** With an audience and no policy, every event is refused. */
  readonly eventPolicies?: readonly SenderPolicy[] | undefined;
}

/** A Broker, as the data plane sees it. Its egresses belong to its Triggers. */
export interface Resource {
  readonly uid: string;
  readonly topics: readonly string[];
  /** Separated by commas. */
  readonly bootstrapServers: string;
  readonly ingress?: Ingress | undefined;
  readonly egressConfig?: EgressConfig | undefined;
  readonly authSecret?: Reference | undefined;
  readonly featureFlags?: { readonly enableEventTypeAutocreate: boolean } | undefined;
  readonly reference?: Reference | undefined;
}
