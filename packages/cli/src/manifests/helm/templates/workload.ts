import { HEAP_SHARE, SEMI_SPACE_FLAG, STOP_MARGIN_S } from '../../workload.js';

export const WORKLOAD: string = `
{{- /* NODE_OPTIONS, with a heap that follows the memory limit. */}}
{{- define "@PROGRAM.nodeOptions" }}
  {{- $options := list }}
  {{- with dig "limits" "memory" "" (default dict .Values.resources) }}
    {{- $limit := include "@PROGRAM.text" . }}
    {{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
    {{- $mebibytes := divf (mulf (regexFind "^[0-9.]+" $limit | float64) (get $units (regexFind "[A-Za-z]*$" $limit))) 1048576 }}
    {{- if lt $mebibytes 64.0 }}
      {{- fail (printf "resources.limits.memory is %s, in which Node cannot run. Give an amount such as 512Mi." $limit) }}
    {{- end }}
    {{- $options = append $options (printf "--max-old-space-size=%d" (mulf $mebibytes ${HEAP_SHARE} | int64)) }}
  {{- end }}
  {{- $options = append $options "${SEMI_SPACE_FLAG}" }}
  {{- with get (default dict .Values.env) "NODE_OPTIONS" }}{{ $options = append $options . }}{{ end }}
  {{- join " " $options }}
{{- end }}

{{- /* Sets each field of an object that has a value, and removes the others. Takes the object and the fields. */}}
{{- define "@PROGRAM.setFields" }}
  {{- range $name, $value := last . }}
    {{- if $value }}{{ $_ := set (first $) $name $value }}{{ else }}{{ $_ := unset (first $) $name }}{{ end }}
  {{- end }}
{{- end }}

{{- /* Lays the values over a container. Kubernetes would expand $(NAME) in arguments and variables, so $ is doubled. */}}
{{- define "@PROGRAM.container" }}
  {{- $values := (first .).Values }}
  {{- $container := last . }}
  {{- $image := $values.image.repository | required "image.repository is empty. Name the image to run." }}
  {{- with include "@PROGRAM.text" (default "" $values.image.tag) }}{{ $image = printf "%s:%s" $image . }}{{ end }}
  {{- with $values.image.digest }}{{ $image = printf "%s@%s" $image . }}{{ end }}

  {{- $args := default list $container.args }}
  {{- range $values.flags }}{{ $args = append $args (replace "$" "$$" .) }}{{ end }}

  {{- $env := $container.env }}
  {{- range $env }}
    {{- if eq .name "NODE_OPTIONS" }}{{ $_ := set . "value" (include "@PROGRAM.nodeOptions" (first $) | replace "$" "$$") }}{{ end }}
  {{- end }}
  {{- range $name, $value := omit (default dict $values.env) "NODE_OPTIONS" }}
    {{- if kindIs "map" $value }}
      {{- $env = append $env (dict "name" $name "valueFrom" $value.valueFrom) }}
    {{- else }}
      {{- $env = append $env (dict "name" $name "value" (include "@PROGRAM.text" $value | replace "$" "$$")) }}
    {{- end }}
  {{- end }}

  {{- include "@PROGRAM.setFields" (list $container (dict
    "image" $image
    "imagePullPolicy" $values.image.pullPolicy
    "args" $args
    "env" $env
    "resources" $values.resources
    "securityContext" (deepCopy (default dict $values.securityContext))
    "volumeMounts" (concat (default list $container.volumeMounts) (default list $values.volumeMounts)))) }}
{{- end }}

{{- /* Has a Pod serve cert-manager's certificate, unless it mounts that Secret already. */}}
{{- define "@PROGRAM.mountCertificate" }}
  {{- $container := first .containers }}
  {{- $mounted := false }}
  {{- range .volumes }}{{ if eq .name "tls" }}{{ $mounted = true }}{{ end }}{{ end }}
  {{- if not $mounted }}
    {{- $volume := dict "name" "tls" "secret" (dict "secretName" "@PROGRAM-tls") }}
    {{- $mount := dict "name" "tls" "mountPath" "/etc/keelson/tls" "readOnly" true }}
    {{- $_ := set . "volumes" (append (default list .volumes) $volume) }}
    {{- $_ := set $container "volumeMounts" (append (default list $container.volumeMounts) $mount) }}
    {{- $_ := set $container "args" (append (default list $container.args) "--webhook-cert-dir=/etc/keelson/tls") }}
  {{- end }}
{{- end }}

{{- /* Lays the values over a Deployment or Job. Takes the chart's context and that object, and prints nothing. */}}
{{- define "@PROGRAM.workload" }}
  {{- $chart := first . }}
  {{- $values := $chart.Values }}
  {{- $spec := (last .).spec }}
  {{- $metadata := $spec.template.metadata }}
  {{- $pod := $spec.template.spec }}
  {{- if hasKey $values "replicas" }}{{ $_ := set $spec "replicas" $values.replicas }}{{ end }}
  {{- $_ := set $metadata "labels" (merge dict $metadata.labels (default dict $values.podLabels) (default dict $values.commonLabels)) }}
  {{- with merge dict (default dict $values.podAnnotations) (default dict $metadata.annotations) }}
    {{- $_ := set $metadata "annotations" . }}
  {{- end }}
  {{- if (default dict $values.certManager).enabled }}{{ include "@PROGRAM.mountCertificate" $pod }}{{ end }}
  {{- include "@PROGRAM.container" (list $chart (first $pod.containers)) }}

  {{- range $values.flags }}
    {{- if hasPrefix "--shutdown-timeout=" . }}
      {{- $_ := set $pod "terminationGracePeriodSeconds" (regexFind "[0-9.]+" . | float64 | ceil | add ${STOP_MARGIN_S}) }}
    {{- end }}
  {{- end }}
  {{- $constraints := deepCopy (default list $values.topologySpreadConstraints) }}
  {{- range $constraints }}{{ $_ := set . "labelSelector" (default $spec.selector .labelSelector) }}{{ end }}
  {{- include "@PROGRAM.setFields" (list $pod (dict
    "imagePullSecrets" $values.imagePullSecrets
    "nodeSelector" $values.nodeSelector
    "tolerations" $values.tolerations
    "affinity" $values.affinity
    "topologySpreadConstraints" $constraints
    "priorityClassName" $values.priorityClassName
    "securityContext" (deepCopy (default dict $values.podSecurityContext))
    "volumes" (concat (default list $pod.volumes) (default list $values.volumes)))) }}

  {{- $mode := toString $values.openShift }}
  {{- if or (eq $mode "true") (and (eq $mode "auto") ($chart.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
    {{- range $context := compact (list $pod.securityContext (first $pod.containers).securityContext) }}
      {{- range list "runAsUser" "runAsGroup" "fsGroup" }}{{ $_ := unset $context . }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
`;
