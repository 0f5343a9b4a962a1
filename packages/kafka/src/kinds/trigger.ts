import type { Kind, KubeObject } from '@keelson/kube';
import type { Condition } from '@keelson/reconciler';
import type { Destination } from '@keelson/tracker';
import type { DeadLetterStatus, DeliverySpec } from './delivery.js';
import { eventingKind } from './stand-in.js';

/** An entry of `spec.filters`, in the dialects of the CloudEvents Subscriptions API. */
export interface SubscriptionFilter {
  all?: SubscriptionFilter[];
  any?: SubscriptionFilter[];
  not?: SubscriptionFilter;
  exact?: Record<string, string>;
  prefix?: Record<string, string>;
  suffix?: Record<string, string>;
  cesql?: string;
}

export interface TriggerStatus extends DeadLetterStatus {
  observedGeneration?: number;
  conditions?: Condition[];
  annotations?: Record<string, string>;
  auth?: { serviceAccountName?: string };
  subscriberUri?: string;
  subscriberCACerts?: string;
  subscriberAudience?: string;
}

export interface Trigger extends KubeObject {
  spec?: {
    broker?: string;
    brokerRef?: { apiVersion?: string; kind?: string; namespace?: string; name?: string };
    filter?: { attributes?: Record<string, string> };
    filters?: SubscriptionFilter[];
    subscriber?: Destination;
    delivery?: DeliverySpec;
  };
  status?: TriggerStatus;
}
export const Trigger: Kind<Trigger> = eventingKind('Trigger', {
  Broker: '.spec.broker',
  Subscriber: '.status.subscriberUri',
});
