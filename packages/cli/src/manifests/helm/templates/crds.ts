export const CRD_HOOK: string = `
{{- $description := include "@PROGRAM.description" . | fromJson }}
{{- $values := default dict .Values.crds }}
{{- $names := $description.crds }}
{{- range $values.skip }}
  {{- if not (has . $description.crds) }}
    {{- fail (printf "crds.skip has %s. Choose among %s." . (join ", " $description.crds)) }}
  {{- end }}
  {{- $names = without $names . }}
{{- end }}

{{- if and $values.enabled $names }}
  {{- /* The Job runs before the release's other objects exist, and beside its Pods, so it takes only these values. */}}
  {{- $forJob := pick .Values "image" "imagePullSecrets" "resources" "nodeSelector" "tolerations" "priorityClassName"
    "podLabels" "podAnnotations" "commonLabels" "podSecurityContext" "securityContext" "openShift" }}
  {{- $_ := set $forJob "affinity" (pick (default dict .Values.affinity) "nodeAffinity") }}
  {{- $_ := set $forJob "flags" (list (print "--crds-only=" (join "," $names))) }}
  {{- $env := dict }}
  {{- range $name, $value := .Values.env }}
    {{- if not (kindIs "map" $value) }}{{ $_ := set $env $name $value }}{{ end }}
  {{- end }}
  {{- $_ := set $forJob "env" $env }}

  {{- range $description.crdHook }}
    {{- if eq .kind "Job" }}
      {{- include "@PROGRAM.workload" (list (dict "Values" $forJob "Capabilities" $.Capabilities) .) }}
    {{- end }}
    {{- include "@PROGRAM.document" (list $ .) }}
  {{- end }}
{{- end }}
`;
