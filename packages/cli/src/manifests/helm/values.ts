import type { Deployment } from '@keelson/kube/kinds';
import type { Outline } from '@keelson/runtime';
import type { Grant } from '../rbac.js';
import type { Value, Values } from './values-files.js';

const TEXT = { type: 'string' };
/** `--set` makes a number or a boolean of what looks like one. The templates turn it back into text. */
const SCALAR = { type: ['string', 'number', 'boolean'] };
const OBJECT = { type: 'object' };
const mapOf = (values: object): object => ({ type: 'object', additionalProperties: values });
const record = (properties: object): object => ({ type: 'object', additionalProperties: false, properties });
const listOf = (items: object): object => ({ type: 'array', items });
const NAMED = { type: 'object', required: ['name'] };

const value = (about: string, initial: unknown, schema: object): Value => ({ about, initial, schema });
const toggle = (about: string, initial = false): Value => value(about, initial, { type: 'boolean' });
const texts = (about: string, initial: object = {}): Value => value(about, initial, mapOf(TEXT));
const objects = (about: string, initial: object[] = [], item: object = OBJECT): Value =>
  value(about, initial, listOf(item));
const group = (about: string, members: Values): Value => ({ about, members });

function imageValues(image: string): Values {
  const [, repository = '', tag = '', digest = ''] = /^(.*?)(?::([\w.-]+))?(?:@(.+))?$/.exec(image) ?? [];
  return {
    image: group('The image to run.', {
      repository: value('Its name, with the registry.', repository, { ...TEXT, pattern: '^[^\\s@]+$' }),
      tag: value('Its tag.', tag, { type: ['string', 'integer'], pattern: '^[\\w.-]*$' }),
      digest: value('If set, it decides which image runs.', digest, { ...TEXT, pattern: '^(\\w+:[\\da-f]+)?$' }),
      pullPolicy: value("If empty, Kubernetes' default.", '', { enum: ['', 'Always', 'IfNotPresent', 'Never'] }),
    }),
    imagePullSecrets: objects('Secrets for the registry, each as "name: NAME".', [], NAMED),
  };
}

const MEMORY = { type: ['string', 'integer'], pattern: '^\\d+(\\.\\d+)?([KMGT]i|[kMGT])?$' };
const AMOUNTS = {
  type: 'object',
  properties: { memory: MEMORY },
  additionalProperties: { type: ['string', 'number'] },
};

function podValues({ spec }: Deployment, exclusive: boolean): Values {
  const { containers, nodeSelector, securityContext, topologySpreadConstraints = [] } = spec?.template.spec ?? {};
  const container = containers?.[0];
  return {
    replicas: value('How many Pods to run.', spec?.replicas, {
      type: 'integer',
      minimum: 0,
      ...(exclusive && { maximum: 1 }),
    }),
    resources: value(
      "Node's heap is three quarters of the memory limit. A CPU limit would delay admissions and the renewal of Leases.",
      container?.resources,
      record({ requests: AMOUNTS, limits: AMOUNTS, claims: listOf(NAMED) }),
    ),
    nodeSelector: texts('The labels that a node must have.', nodeSelector),
    tolerations: objects('The taints that the Pods tolerate.'),
    affinity: value(
      "The Pods' affinity.",
      {},
      record({ nodeAffinity: OBJECT, podAffinity: OBJECT, podAntiAffinity: OBJECT }),
    ),
    topologySpreadConstraints: objects(
      'One without a labelSelector selects the Pods of its own Deployment.',
      topologySpreadConstraints.map(({ labelSelector: _own, ...constraint }) => constraint),
    ),
    priorityClassName: value("The Pods' PriorityClass.", '', TEXT),
    podSecurityContext: value("The Pods' security context.", securityContext, OBJECT),
    securityContext: value("The container's security context.", container?.securityContext, OBJECT),
    openShift: value(
      'Leaves the user and groups to OpenShift, which assigns them. "auto" does so if the cluster is OpenShift.',
      'auto',
      { enum: ['auto', true, false] },
    ),
    volumes: objects('More volumes of the Pods.', [], NAMED),
    volumeMounts: objects('Where the container mounts them.', [], NAMED),
    commonLabels: texts('Labels of every object but the CRDs, and of the Pods.'),
    commonAnnotations: texts('Annotations of every object but the CRDs.'),
    podLabels: texts('More labels of the Pods.'),
    podAnnotations: texts('More annotations of the Pods.'),
    serviceAccountAnnotations: texts('Annotations of the ServiceAccount, as for a cloud identity.'),
  };
}

function programValues({ settings = [] }: Outline, grants: readonly Grant[]): Values {
  const names = [...new Set(settings)].toSorted();
  const members = Object.fromEntries(grants.map(({ name, description }) => [name, toggle(description)]));
  return {
    flags: value(
      'More flags of the program, each as --name or --name=value.',
      [],
      listOf({ ...TEXT, pattern: '^--[^=\\s]+(=|$)' }),
    ),
    env: value(
      'Variables by name, each as its text or as "valueFrom: ...". NODE_OPTIONS is added to that of the chart.',
      {},
      mapOf({ anyOf: [SCALAR, { ...record({ valueFrom: OBJECT }), required: ['valueFrom'] }] }),
    ),
    settings: value(
      "The data of the ConfigMaps that the program reads while it runs. One that is empty here is not the chart's.",
      Object.fromEntries(names.map((name) => [name, {}])),
      record(Object.fromEntries(names.map((name) => [name, mapOf(SCALAR)]))),
    ),
    ...(grants.length > 0 && { grants: group('What only some installations want.', members) }),
  };
}

const kindValues: Values = {
  crds: group("A Job installs or upgrades the CRDs before each release. It leaves other projects' alone.", {
    enabled: toggle('Whether the chart installs any.', true),
    skip: value('CRDs to leave out, by name, such as those that another project will install.', [], listOf(TEXT)),
  }),
  userRoles: toggle("Whether Kubernetes' view, edit and admin roles cover the program's kinds.", true),
};

const monitoringValues: Values = {
  serviceMonitor: group('Has the Prometheus Operator scrape the Pods.', {
    enabled: toggle('It needs the CRD ServiceMonitor.'),
    labels: texts('The labels by which your Prometheus selects it.'),
    interval: value("If empty, Prometheus' own.", '', { ...TEXT, pattern: '^(\\d+(ms|[smhd]))*$' }),
  }),
  alerts: group("Alert rules for the ServiceMonitor's series.", {
    enabled: toggle('It needs the CRD PrometheusRule.'),
    labels: texts('The labels by which your Prometheus selects them.'),
  }),
};

function networkValues(serves: boolean): Values {
  const monitoring = { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'monitoring' } } };
  return {
    networkPolicy: group('Limits who can reach the Pods.', {
      enabled: toggle('Whether there is a NetworkPolicy.'),
      metricsFrom: objects('The peers that may read metrics. If empty, none.', [monitoring]),
      ...(serves && {
        webhooksFrom: objects('The peers that may call the webhooks. If empty, all, since the API server must.'),
      }),
      egress: objects('If not empty, the only connections that the Pods may open. Include the API servers.'),
    }),
    ...(serves && {
      certManager: group("Has cert-manager issue the webhooks' certificate.", {
        enabled: toggle('It needs cert-manager.'),
        issuerRef: value(
          'An issuer that gives ca.crt. If empty, the chart makes a CA that lasts ten years.',
          {},
          record({ name: TEXT, kind: TEXT, group: TEXT }),
        ),
      }),
    }),
  };
}

/** The values that apply to a program. Their defaults give the objects of its kustomization. */
export function valuesOf(outline: Outline, deployment: Deployment, grants: readonly Grant[]): Values {
  const shared = toggle(
    "The webhooks skip the release's namespace, so one that has applications is refused without this.",
  );
  return {
    ...imageValues(deployment.spec?.template.spec?.containers[0]?.image ?? ''),
    ...podValues(deployment, !!outline.options.disableHa),
    ...programValues(outline, grants),
    ...(outline.crds.length > 0 && kindValues),
    ...(outline.webhooks.skipsSystemNamespace && { allowSharedNamespace: shared }),
    ...monitoringValues,
    ...networkValues(outline.webhooks.objects.length > 0),
  };
}
