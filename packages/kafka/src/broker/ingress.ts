// Who may send to a Broker.
import { matchesSelector, selectorProblems, type Frozen } from '@keelson/kube';
import type { Security } from '../config/index.js';
import type { Ingress, SenderPolicy } from '../contract/index.js';
import { Broker, EventPolicy, type EventPolicyTarget, type SubscriptionFilter } from '../kinds/index.js';
import { SpecError } from '../problem.js';
import { dialectsOf } from '../trigger/filters.js';
import { pathOf, type BrokerContext, type BrokerDependencies, type ReconciledBroker } from './needs.js';

const namesBrokers = ({ apiVersion = '', kind = '' }: Frozen<EventPolicyTarget['ref']> = {}): boolean =>
  `${apiVersion.split('/')[0]}/${kind}`.toLowerCase() === `${Broker.group}/broker`;

const isInvalid = ({
  apiVersion: _version,
  kind: _kind,
  ...selector
}: Frozen<EventPolicyTarget['selector']> = {}): boolean => selectorProblems(selector).length > 0;

/** A selector that cannot be read may mean any Broker. */
function isTarget({ ref, selector }: Frozen<EventPolicyTarget>, { metadata }: Frozen<Broker>): boolean {
  if (namesBrokers(ref) && ref?.name?.toLowerCase() === metadata.name) return true;
  if (!selector || !namesBrokers(selector)) return false;
  // Knative reads a selector that has neither field as one that selects nothing.
  if (!selector.matchLabels && !selector.matchExpressions) return false;
  return isInvalid(selector) || matchesSelector(selector, metadata.labels);
}

const appliesTo = ({ spec }: Frozen<EventPolicy>, broker: Frozen<Broker>): boolean =>
  !spec?.to?.length || spec.to.some((target) => isTarget(target, broker));

const matcherOf = (subject: string): SenderPolicy['tokenMatchers'][number] =>
  subject.endsWith('*')
    ? { prefix: { attributes: { sub: subject.slice(0, -1) } } }
    : { exact: { attributes: { sub: subject } } };

/** The policy for the contract, or why it admits nobody. */
function translate({ spec, status }: Frozen<EventPolicy>): SenderPolicy | string {
  if (!status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True')) return 'It is not Ready.';
  if (spec?.to?.some(({ selector }) => isInvalid(selector))) return 'A selector in spec.to is not valid.';
  try {
    return {
      tokenMatchers: (status.from ?? []).map(matcherOf),
      filters: dialectsOf((spec?.filters ?? []) as SubscriptionFilter[]),
    };
  } catch (error) {
    if (error instanceof SpecError) return error.message;
    throw error;
  }
}

function defaultPolicies({ metadata }: Frozen<Broker>, mode: Security['authorizationMode']): SenderPolicy[] {
  if (mode === 'deny-all') return [];
  return [{ tokenMatchers: [matcherOf(mode === 'allow-all' ? '*' : `system:serviceaccount:${metadata.namespace}:*`)] }];
}

/**
 * The Broker's ingress, with `status.policies` and `EventPoliciesReady` to match. The default mode counts only while no
 * policy applies: one that has stopped being Ready must not open the Broker to those whom it kept out.
 */
export function ingressOf(
  broker: ReconciledBroker,
  { oidc, authorizationMode }: Security,
  given: Pick<BrokerDependencies, 'policies'>,
  { conditions }: Pick<BrokerContext, 'conditions'>,
): Ingress {
  const applying = given.policies
    .list({ namespace: broker.metadata.namespace })
    .filter((policy) => appliesTo(policy, broker))
    .map((policy) => ({ name: policy.metadata.name, result: translate(policy) }));
  const ready = applying.flatMap(({ name, result }) => (typeof result === 'string' ? [] : { name, result }));
  const problems = applying.flatMap(({ name, result }) =>
    typeof result === 'string' ? `The EventPolicy ${name} admits nobody. ${result}` : [],
  );

  broker.status.policies =
    ready.length > 0 ? ready.map(({ name }) => ({ apiVersion: EventPolicy.apiVersion, name })) : undefined;
  if (problems.length > 0) conditions.markFalse('EventPoliciesReady', 'EventPoliciesNotReady', problems.join(' '));
  else if (applying.length > 0) conditions.markTrue('EventPoliciesReady');
  else if (oidc)
    conditions.markTrue(
      'EventPoliciesReady',
      'DefaultAuthorizationMode',
      `No policy applies, so ${authorizationMode} does.`,
    );
  else conditions.markTrue('EventPoliciesReady', 'OIDCDisabled', 'Anyone may send, since authentication-oidc is off.');

  const path = pathOf(broker);
  if (!oidc) return { path };
  const eventPolicies =
    applying.length > 0 ? ready.map(({ result }) => result) : defaultPolicies(broker, authorizationMode);
  return { path, audience: `eventing.knative.dev/broker${path}`.toLowerCase(), eventPolicies };
}
