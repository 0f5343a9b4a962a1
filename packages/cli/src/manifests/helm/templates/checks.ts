export const CHECKS: string = `
{{- /* Refuses values that would break the program, and says why. */}}
{{- define "@PROGRAM.checkValues" }}
  {{- $fixed := (include "@PROGRAM.description" . | fromJson).fixedFlags }}
  {{- range .Values.flags }}
    {{- $name := splitList "=" . | first }}
    {{- if has $name $fixed }}
      {{- fail (printf "flags has %s, on which the chart's roles or other objects depend. Leave it out, or generate a chart with it: keelson manifests --format helm" $name) }}
    {{- end }}
  {{- end }}
  {{- $env := default dict .Values.env }}
  {{- if hasKey $env "SYSTEM_NAMESPACE" }}
    {{- fail "env has SYSTEM_NAMESPACE, which is always the namespace of the release. Leave it out." }}
  {{- end }}
  {{- if kindIs "map" $env.NODE_OPTIONS }}
    {{- fail "env.NODE_OPTIONS is added to the chart's own options, so it must be text." }}
  {{- end }}
  {{- range $key := list "podLabels" "commonLabels" }}
    {{- if hasKey (default dict (get $.Values $key)) "app.kubernetes.io/name" }}
      {{- fail (printf "%s has app.kubernetes.io/name, by which the Pods are selected. Leave it out." $key) }}
    {{- end }}
  {{- end }}
  {{- if and .Values.alerts.enabled (not .Values.serviceMonitor.enabled) }}
    {{- fail "The alerts read the series of the ServiceMonitor. Set serviceMonitor.enabled too." }}
  {{- end }}
{{- end }}

{{- /* Webhook configurations are named after the program, so a cluster holds one installation of it. */}}
{{- define "@PROGRAM.checkOnlyRelease" }}
  {{- range (include "@PROGRAM.description" . | fromJson).objects }}
    {{- if hasSuffix "WebhookConfiguration" .kind }}
      {{- with lookup .apiVersion .kind "" .metadata.name }}
        {{- $namespace := dig "clientConfig" "service" "namespace" "" (default (list dict) .webhooks | first) }}
        {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}
        {{- if or (ne $namespace $.Release.Namespace) (not (has $release (list "" $.Release.Name))) }}
          {{- $as := empty $release | ternary "without Helm" (printf "as the release %s" $release) }}
          {{- fail (printf "@PROGRAM is already installed in the namespace %s, %s. It has webhooks, so a cluster can hold it only once. Upgrade that installation, or remove it first." $namespace $as) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Applications in the release's namespace would go without the webhooks. A controller is known by SYSTEM_NAMESPACE. */}}
{{- define "@PROGRAM.checkNamespace" }}
  {{- $found := list }}
  {{- if and (eq .Release.Namespace "default") (lookup "v1" "Namespace" "" "default") }}
    {{- $found = append $found "whatever names no namespace" }}
  {{- end }}
  {{- range $kind, $version := dict "Deployment" "apps/v1" "StatefulSet" "apps/v1" "DaemonSet" "apps/v1" "CronJob" "batch/v1" }}
    {{- range (lookup $version $kind $.Release.Namespace "").items }}
      {{- if not (toJson .spec | contains "SYSTEM_NAMESPACE") }}
        {{- $found = append $found (printf "the %s %s" $kind .metadata.name) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- if $found }}
    {{- fail (printf "The webhooks of @PROGRAM skip its own namespace, and %s holds %s. Install it with --namespace keelson-system --create-namespace, or set allowSharedNamespace." .Release.Namespace (first $found)) }}
  {{- end }}
{{- end }}

{{- define "@PROGRAM.checks" }}
  {{- include "@PROGRAM.checkValues" . }}
  {{- include "@PROGRAM.checkOnlyRelease" . }}
  {{- if and .Release.IsInstall (include "@PROGRAM.description" . | fromJson).skipsSystemNamespace (not .Values.allowSharedNamespace) }}
    {{- include "@PROGRAM.checkNamespace" . }}
  {{- end }}
{{- end }}
`;
