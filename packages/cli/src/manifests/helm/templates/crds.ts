import { INSTALLED_BY } from '@keelson/runtime';
import { INSTALLED_BY_CHART } from '../../setup-script.js';
import { KEEP, RELEASE_CRDS, RELEASE_NAMESPACE } from '../names.js';

export const CRD_HELPERS: string = `
{{- /*
Prints "true" for a CRD of this program. Another project that installs over a CRD may leave our annotation in place, but
takes over spec.versions. So one field manager must hold both.
*/}}
{{- define "@PROGRAM.isOwnCrd" }}
  {{- $annotations := default dict .metadata.annotations }}
  {{- range $manager := .metadata.managedFields }}
    {{- range list "${INSTALLED_BY}" "${INSTALLED_BY_CHART}" }}
      {{- $holdsMark := hasKey (dig "fieldsV1" "f:metadata" "f:annotations" dict $manager) (print "f:" .) }}
      {{- $holdsVersions := hasKey (dig "fieldsV1" "f:spec" dict $manager) "f:versions" }}
      {{- if and $holdsMark $holdsVersions (eq (get $annotations .) "@PROGRAM") }}true{{ end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* The CRDs that the release has "installed", and the "foreign" ones that it leaves alone, as JSON. */}}
{{- define "@PROGRAM.crds" }}
  {{- $installed := list }}
  {{- $foreign := list }}
  {{- $all := (include "@PROGRAM.description" . | fromJson).crds }}
  {{- $values := default dict .Values.crds }}
  {{- range $values.skip }}
    {{- if not (has . $all) }}{{ fail (printf "crds.skip has %s. Choose among %s." . (join ", " $all)) }}{{ end }}
  {{- end }}
  {{- $account := lookup "v1" "ServiceAccount" .Release.Namespace "@PROGRAM" }}
  {{- $before := dig "metadata" "annotations" "${RELEASE_CRDS}" "" $account | splitList "," }}

  {{- range $name := $all }}
    {{- $wanted := and $values.enabled (not (has $name (default list $values.skip))) }}
    {{- $live := dict }}
    {{- if or $wanted (has $name $before) }}
      {{- $live = lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
    {{- end }}
    {{- $annotations := dig "metadata" "annotations" dict $live }}

    {{- /* A release of this program in another namespace keeps the CRDs that it installed, while it lasts. */}}
    {{- $home := get $annotations "meta.helm.sh/release-namespace" }}
    {{- $taken := and $home (ne $home $.Release.Namespace) (lookup "v1" "ServiceAccount" $home "@PROGRAM") }}

    {{- if and $wanted (or (not $live) (and (include "@PROGRAM.isOwnCrd" $live) (not $taken))) }}
      {{- $installed = append $installed $name }}
    {{- else if $live }}
      {{- if $wanted }}{{ $foreign = append $foreign $name }}{{ end }}
      {{- if and (has $name $before) (ne (get $annotations "${KEEP}") "keep") }}
        {{- fail (printf "The CRD %s leaves this release, and has lost the annotation that keeps Helm from deleting it with all its objects. First run: kubectl annotate crd %s ${KEEP}=keep" $name $name) }}
      {{- end }}
    {{- end }}
  {{- end }}
  {{- dict "installed" $installed "foreign" $foreign | toJson }}
{{- end }}
`;

/** The files are not parsed, since Helm would round an integer above 2^53. */
export const CRDS: string = `
{{- range (include "@PROGRAM.crds" . | fromJson).installed }}
---
{{ $.Files.Get (printf "files/crds/%s.yaml" .) | replace "namespace: ${RELEASE_NAMESPACE}" (printf "namespace: %q" $.Release.Namespace) }}
{{- end }}
`;
