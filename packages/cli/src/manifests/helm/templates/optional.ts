// The objects that only a chart has. Each is off by default.

export const SETTINGS: string = `
{{- range $name, $settings := .Values.settings }}
  {{- $data := dict }}
  {{- range $key, $value := $settings }}{{ $_ := set $data $key (include "@PROGRAM.text" $value) }}{{ end }}
  {{- if $data }}
    {{- include "@PROGRAM.object" (list $ "v1" "ConfigMap" $name dict (dict "data" $data)) }}
  {{- end }}
{{- end }}
`;

export const MONITORING: string = `
{{- with .Values.serviceMonitor }}
  {{- if .enabled }}
    {{- $names := list }}
    {{- range include "@PROGRAM.objects" (list $ "Deployment") | fromJsonArray }}
      {{- $names = append $names .metadata.name }}
      {{- $labels := merge (dict "app.kubernetes.io/component" "metrics") .spec.selector.matchLabels }}
      {{- $port := dict "name" "http" "port" 8080 "targetPort" "http" }}
      {{- $spec := dict "clusterIP" "None" "selector" .spec.selector.matchLabels "ports" (list $port) }}
      {{- include "@PROGRAM.object" (list $ "v1" "Service" (printf "%s-metrics" (trunc 55 .metadata.name)) $labels (dict "spec" $spec)) }}
    {{- end }}
    {{- $endpoint := dict "port" "http" }}
    {{- with .interval }}{{ $_ := set $endpoint "interval" . }}{{ end }}
    {{- $selector := dict
      "matchLabels" (dict "app.kubernetes.io/component" "metrics")
      "matchExpressions" (list (dict "key" "app.kubernetes.io/name" "operator" "In" "values" $names)) }}
    {{- $spec := dict "jobLabel" "app.kubernetes.io/name" "selector" $selector "endpoints" (list $endpoint) }}
    {{- include "@PROGRAM.object" (list $ "monitoring.coreos.com/v1" "ServiceMonitor" "@PROGRAM" .labels (dict "spec" $spec)) }}
  {{- end }}
{{- end }}

{{- with .Values.alerts }}
  {{- if .enabled }}
    {{- $group := dict "name" "@PROGRAM" "rules" (include "@PROGRAM.description" $ | fromJson).alerts }}
    {{- $spec := dict "groups" (list $group) }}
    {{- include "@PROGRAM.object" (list $ "monitoring.coreos.com/v1" "PrometheusRule" "@PROGRAM" .labels (dict "spec" $spec)) }}
  {{- end }}
{{- end }}
`;

export const NETWORK_POLICY: string = `
{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
  {{- range include "@PROGRAM.objects" (list . "Deployment") | fromJsonArray }}
    {{- $ingress := list }}
    {{- range (first .spec.template.spec.containers).ports }}
      {{- $rule := dict "ports" (list (dict "port" .containerPort "protocol" "TCP")) }}
      {{- $peers := eq .name "webhook" | ternary $policy.webhooksFrom $policy.metricsFrom }}
      {{- if $peers }}{{ $_ := set $rule "from" $peers }}{{ end }}
      {{- if or $peers (eq .name "webhook") }}{{ $ingress = append $ingress $rule }}{{ end }}
    {{- end }}
    {{- $spec := dict "podSelector" .spec.selector "policyTypes" (list "Ingress") }}
    {{- if $ingress }}{{ $_ := set $spec "ingress" $ingress }}{{ end }}
    {{- with $policy.egress }}{{ $_ := set (set $spec "egress" .) "policyTypes" (list "Ingress" "Egress") }}{{ end }}
    {{- include "@PROGRAM.object" (list $ "networking.k8s.io/v1" "NetworkPolicy" .metadata.name dict (dict "spec" $spec)) }}
  {{- end }}
{{- end }}
`;

/** The program registers the Secret's `ca.crt` itself, so cert-manager's injector is not needed. */
export const CERTIFICATE: string = `
{{- if (default dict .Values.certManager).enabled }}
  {{- $version := "cert-manager.io/v1" }}
  {{- $key := dict "algorithm" "ECDSA" "size" 256 }}
  {{- $issuer := .Values.certManager.issuerRef }}
  {{- if not $issuer }}
    {{- include "@PROGRAM.object" (list . $version "Issuer" "@PROGRAM-self-signed" dict (dict "spec" (dict "selfSigned" dict))) }}
    {{- $ca := dict
      "isCA" true
      "commonName" "@PROGRAM-ca"
      "secretName" "@PROGRAM-ca"
      "duration" "87600h"
      "privateKey" (merge (dict "rotationPolicy" "Never") $key)
      "issuerRef" (dict "kind" "Issuer" "name" "@PROGRAM-self-signed") }}
    {{- include "@PROGRAM.object" (list . $version "Certificate" "@PROGRAM-ca" dict (dict "spec" $ca)) }}
    {{- include "@PROGRAM.object" (list . $version "Issuer" "@PROGRAM-ca" dict (dict "spec" (dict "ca" (pick $ca "secretName")))) }}
    {{- $issuer = dict "kind" "Issuer" "name" "@PROGRAM-ca" }}
  {{- end }}
  {{- $names := list }}
  {{- range include "@PROGRAM.objects" (list . "Service") | fromJsonArray }}
    {{- $names = append $names (printf "%s.%s.svc" .metadata.name .metadata.namespace) }}
  {{- end }}
  {{- $spec := dict
    "secretName" "@PROGRAM-tls"
    "dnsNames" $names
    "usages" (list "digital signature" "server auth")
    "privateKey" $key
    "issuerRef" $issuer }}
  {{- include "@PROGRAM.object" (list . $version "Certificate" "@PROGRAM" dict (dict "spec" $spec)) }}
{{- end }}
`;
