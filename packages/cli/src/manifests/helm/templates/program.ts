import { AGGREGATE_TO } from '../../user-roles.js';
import { RELEASE_NAMESPACE } from '../names.js';

export const HELPERS: string = `
{{- /* files/program.yaml as JSON, for the namespace of the release. */}}
{{- define "@PROGRAM.description" }}
  {{- .Files.Get "files/program.yaml" | fromYaml | toJson | replace "${RELEASE_NAMESPACE}" .Release.Namespace }}
{{- end }}

{{- /* The objects of one kind in that file, as JSON. Takes the chart's context and the kind. */}}
{{- define "@PROGRAM.objects" }}
  {{- $found := list }}
  {{- range (include "@PROGRAM.description" (first .) | fromJson).objects }}
    {{- if eq .kind (last $) }}{{ $found = append $found . }}{{ end }}
  {{- end }}
  {{- toJson $found }}
{{- end }}

{{- /* A string, number or boolean as the user wrote it. Go would print a large number with an exponent. */}}
{{- define "@PROGRAM.text" }}
  {{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}

{{- /* One object with the release's labels and annotations. Takes the chart's context and the object. */}}
{{- define "@PROGRAM.document" }}
  {{- $chart := first . }}
  {{- $object := last . }}
  {{- $metadata := $object.metadata }}
  {{- $own := dict "app.kubernetes.io/name" "@PROGRAM" "app.kubernetes.io/instance" $chart.Release.Name }}
  {{- $_ := set $own "app.kubernetes.io/managed-by" $chart.Release.Service }}
  {{- $_ := set $metadata "labels" (merge dict (default dict $metadata.labels) $own (default dict $chart.Values.commonLabels)) }}
  {{- with merge dict (default dict $metadata.annotations) (default dict $chart.Values.commonAnnotations) }}
    {{- $_ := set $metadata "annotations" . }}
  {{- end }}
  {{- $text := toYaml $object }}
  {{- /* Helm deletes these words from its output. JSON escapes them. */}}
  {{- if contains "<no value>" $text }}{{ $text = toPrettyJson $object }}{{ end }}
---
{{ $text }}
{{- end }}

{{- /* As "document", for an object in the release's namespace. Takes the context, apiVersion, kind, name, labels and body. */}}
{{- define "@PROGRAM.object" }}
  {{- $metadata := dict "namespace" (first .).Release.Namespace "name" (index . 3) "labels" (index . 4) }}
  {{- $head := dict "apiVersion" (index . 1) "kind" (index . 2) "metadata" $metadata }}
  {{- include "@PROGRAM.document" (list (first .) (merge $head (last .))) }}
{{- end }}
`;

export const PROGRAM: string = `
{{- include "@PROGRAM.checks" . }}
{{- $description := include "@PROGRAM.description" . | fromJson }}
{{- $objects := $description.objects }}
{{- range $name, $granted := .Values.grants }}
  {{- if $granted }}{{ $objects = concat $objects (get $description.grants $name) }}{{ end }}
{{- end }}

{{- /* The release's namespace may be one in which the program has a second Role of the same name. */}}
{{- $distinct := dict }}
{{- range $objects }}
  {{- $key := list .kind .metadata.namespace .metadata.name | toJson }}
  {{- if and (eq .kind "Role") (hasKey $distinct $key) }}
    {{- $_ := set . "rules" (concat (get $distinct $key).rules .rules) }}
  {{- end }}
  {{- $_ := set $distinct $key . }}
{{- end }}

{{- range $distinct }}
  {{- if eq .kind "Deployment" }}
    {{- include "@PROGRAM.workload" (list $ .) }}
  {{- else if eq .kind "ServiceAccount" }}
    {{- if $.Values.serviceAccountAnnotations }}
      {{- $_ := set .metadata "annotations" (deepCopy $.Values.serviceAccountAnnotations) }}
    {{- end }}
  {{- end }}
  {{- if or $.Values.userRoles (not (hasKey .metadata.labels "${AGGREGATE_TO}admin")) }}
    {{- include "@PROGRAM.document" (list $ .) }}
  {{- end }}
{{- end }}
`;

export const NOTES: string = `
{{- $description := include "@PROGRAM.description" . | fromJson -}}
To wait until @PROGRAM runs:

  kubectl rollout status deployment/@PROGRAM --namespace {{ .Release.Namespace }}
{{- if $description.skipsSystemNamespace }}

Its webhooks skip the namespace {{ .Release.Namespace }}, so run no applications there.
{{- end }}
{{- range (include "@PROGRAM.objects" (list . "Deployment") | fromJsonArray | first).spec.template.spec.volumes }}
  {{- if .configMap }}

Its Pods wait until you create the ConfigMap {{ .configMap.name }}.
  {{- else if not $.Values.certManager.enabled }}

Its Pods wait until you create the Secret {{ .secret.secretName }}.
  {{- end }}
{{- end }}
`;
