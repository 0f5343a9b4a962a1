import { describe, expect, it } from 'vitest';
import { parseFeatures, parseKafkaFeatures } from './features.js';
import { settingsFrom } from './settings.js';
import { renderTemplate } from './template.js';

describe('settings', () => {
  it('default to what Knative ships', () => {
    expect(settingsFrom({ BROKER_INGRESS_NAME: '' })).toEqual({
      configNamespace: 'knative-eventing',
      contractName: 'kafka-broker-brokers-triggers',
      dataPlaneConfigName: 'config-kafka-broker-data-plane',
      generalConfigName: 'kafka-broker-config',
      ingressName: 'kafka-broker-ingress',
      dataPlaneNamespace: 'knative-eventing',
      defaultBackoffDelayMs: 200,
      sharedConfigNamespaces: [],
      sharedTopics: [],
    });
  });

  it('list what tenants may share', () => {
    expect(settingsFrom({ BROKER_SHARED_TOPICS: 'a.b, c_d,' }).sharedTopics).toEqual(['a.b', 'c_d']);
    expect(() => settingsFrom({ BROKER_SHARED_CONFIG_NAMESPACES: 'shop,*' })).toThrow('has "*"');
  });

  it.each([
    ['BROKER_CONTRACT_CONFIG_MAP_FORMAT', 'protobuf', 'which the data plane cannot read'],
    ['BROKER_CONTRACT_CONFIG_MAP_FORMAT', 'yaml', 'which is not a format'],
    ['BROKER_DEFAULT_BACKOFF_DELAY_MS', '0', 'whole number'],
    ['BROKER_DEFAULT_BACKOFF_DELAY_MS', '1s', 'whole number'],
    ['BROKER_SYSTEM_NAMESPACE', 'a.b', 'Kubernetes name'],
  ])('refuse %s=%s', (key, value, why) => {
    expect(() => settingsFrom({ [key]: value })).toThrow(new RegExp(`^${key} is "${value}".*${why}`));
  });
});

describe('templates', () => {
  const metadata = { namespace: 'shop', name: 'orders', uid: '$&' };

  it.each([
    ['k-{{ .Namespace }}-{{.Name}}.{{ .UID }}', 'k-shop-orders.$&'],
    ['k \n{{- .Name -}} z', 'kordersz'],
    ['plain', 'plain'],
  ])('render %j', (template, want) => expect(renderTemplate(template, metadata)).toBe(want));

  it.each([
    ['{{ .Labels.team }}', 'the field .Labels.team'],
    ['{{ .name }}', 'the field .name'],
    ['{{ if .Name }}a{{ end }}', 'the action "if"'],
    ['{{ printf "%s" .Name }}', 'the function "printf"'],
    ['{{ .Name | html }}', 'a pipeline'],
    ['{{ $.Name }}', 'a variable'],
    ['{{/* a */}}', 'a comment'],
    ['{{ .Name }', 'never closed'],
  ])('refuse %j by name', (template, named) => {
    expect(() => parseKafkaFeatures({ 'brokers-topic-template': template })).toThrow(named);
  });

  it('come from the older keys only without the newer', () => {
    const data = {
      'brokers.topic.template': 'a',
      'brokers-topic-template': 'b\r\n',
      'triggers.consumergroup.template': 'c',
    };
    expect(parseKafkaFeatures(data)).toMatchObject({ topicTemplate: 'b', consumerGroupTemplate: 'c' });
  });
});

describe('feature flags', () => {
  it("are read in any letter case, beside others' keys", () => {
    const data = { 'authentication-oidc': 'Enabled', 'eventtype-auto-create': 'allowed', other: 'anything' };
    expect(parseFeatures(data)).toEqual({
      newTriggerFilters: true,
      eventTypeAutoCreate: false,
      crossNamespaceLinks: false,
      security: { oidc: true, authorizationMode: 'allow-same-namespace', transportEncryption: 'disabled' },
    });
  });

  it('refuse other values', () => {
    expect(() => parseFeatures({ 'authentication-oidc': 'true' })).toThrow('authentication-oidc is "true"');
  });
});
