import type { Kind, KubeObject, LabelSelector } from '@keelson/kube';
import type { Condition } from '@keelson/reconciler';
import { eventingKind } from './stand-in.js';
import type { SubscriptionFilter } from './trigger.js';

export interface EventPolicyTarget {
  ref?: { apiVersion?: string; kind?: string; name?: string };
  selector?: LabelSelector & { apiVersion?: string; kind?: string };
}

/** Says who may send to objects of its namespace. Knative Eventing's own controller writes its status. */
export interface EventPolicy extends KubeObject {
  spec?: { to?: EventPolicyTarget[]; filters?: SubscriptionFilter[] };
  status?: {
    conditions?: Condition[];
    /** OIDC subjects. One that ends in `*` is a prefix. */
    from?: string[];
  };
}
export const EventPolicy: Kind<EventPolicy> = eventingKind('EventPolicy', {}, 'v1alpha1');
