import { INSTALLED_BY } from '@keelson/runtime';
import type { Manifests } from './derive.js';

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/**
 * Prints the program that a CRD belongs to, if any. Another project that installs over a CRD may leave our annotation
 * in place, but takes over `spec.versions`, which is atomic. So one field manager must hold both.
 */
const OWNER_TEMPLATE = `{{- $crd := . }}{{ range .metadata.managedFields }}{{ $fields := .fieldsV1 }}
  {{- with index $fields "f:spec" }}{{ range $field, $_ := . }}{{ if eq $field "f:versions" }}
    {{- with index $fields "f:metadata" }}{{ with index . "f:annotations" }}{{ range $key, $_ := . }}
      {{- if eq $key "f:${INSTALLED_BY}" }}{{ index $crd.metadata.annotations (slice $key 2) }} {{ end }}
    {{- end }}{{ end }}{{ end }}
  {{- end }}{{ end }}{{ end }}
{{- end }}.`;

const USAGE = `Usage: sh setup.sh [apply | adopt CRD... | delete-crds]

  apply        Create the namespace and CRDs that are missing, and upgrade the CRDs that this program installed.
  adopt        Replace the named CRDs, whoever installed them, and make them this program's.
  delete-crds  Delete the CRDs that this program installed, with all their objects. The program must be running.

For another cluster than the current one, set KUBECTL="kubectl --context NAME".`;

const BODY = `kubectl() { command \${KUBECTL:-kubectl} "$@"; }

fail() {
  echo "$1" >&2
  exit "$2"
}

# Prints the document of crds.yaml that defines a CRD.
manifest_of() {
  awk -v line="  name: $1" '
    { sub(/\\r$/, "") }
    $0 == "---" { if (found) exit; text = ""; next }
    $0 == line { found = 1 }
    { text = text $0 "\\n" }
    END { if (!found) exit 1; printf "%s", text }' "$folder/crds.yaml" || fail "crds.yaml does not define $1." 1
}

# Prints "missing", "ours" or "foreign". A CRD is ours while one field manager holds both its versions and the
# annotation that names this program, so it stops being ours when another project installs over it.
state_of() {
  owners=$(kubectl get crd "$1" --ignore-not-found --show-managed-fields --output=go-template='${OWNER_TEMPLATE}') || exit
  case $owners in
    '') echo missing ;;
    "$program "*) echo ours ;;
    *) echo foreign ;;
  esac
}

# Server-side, so that the CRD has no last-applied configuration for "kubectl apply --prune" to go by.
apply_crd() {
  manifest=$(manifest_of "$1")
  force=true
  if [ "$2" = missing ]; then
    force=false
  elif ! printf '%s\\n' "$manifest" | grep -q '^  conversion:'; then
    for version in $(kubectl get crd "$1" --output='jsonpath={.status.storedVersions[*]}'); do
      printf '%s\\n' "$manifest" | grep -Eq "^    [- ] name: $version$" ||
        fail "Objects of $1 may be stored as $version, which this program lacks. Install one that has $version." 1
    done
    # The program writes part of a conversion webhook, so an apply alone would not remove it.
    kubectl patch crd "$1" --type=merge --patch='{"spec":{"conversion":null}}' >/dev/null
  fi
  printf '%s\\n' "$manifest" | kubectl apply --server-side --force-conflicts=$force --field-manager=keelson --filename=-
}

apply() {
  if [ -n "$namespace" ]; then
    found=$(kubectl get namespace "$namespace" --ignore-not-found --output=name)
    [ -n "$found" ] || kubectl create --filename="$folder/namespace.yaml"
  fi
  for crd in $crds; do
    state=$(state_of "$crd")
    if [ "$state" = foreign ]; then
      echo "Left $crd as it is, since $program did not install it. If no other project needs it: sh $0 adopt $crd"
    else
      apply_crd "$crd" "$state"
    fi
  done
  [ -z "$crds" ] || kubectl wait --for=condition=Established --timeout=1m crd $crds >/dev/null
}

adopt() {
  for crd; do manifest_of "$crd" >/dev/null; done
  for crd; do
    state=$(state_of "$crd")
    apply_crd "$crd" "$state"
  done
}

delete_crds() {
  ours='' held=''
  for crd in $crds; do
    state=$(state_of "$crd")
    if [ "$state" = ours ]; then
      ours="$ours $crd"
    elif [ "$state" = foreign ]; then
      echo "Left $crd and its objects, since $program did not install it."
      finalizers=$(kubectl get "$crd" --all-namespaces --output='jsonpath={.items[*].metadata.finalizers[*]}')
      [ -z "$finalizers" ] || held="$held $crd"
    fi
  done
  [ -z "$ours" ] || kubectl delete crd $ours --timeout=5m
  [ -z "$held" ] || fail "Objects of these kinds still have finalizers:$held.
If another controller serves a kind, they are its to remove, and you can remove $program now.
If not, first run: kubectl delete KIND --all --all-namespaces" 1
}

case \${1:-apply}:$# in
  apply:[01]) apply ;;
  delete-crds:1) delete_crds ;;
  adopt:1) fail "$usage" 2 ;;
  adopt:*) shift; adopt "$@" ;;
  *) fail "$usage" 2 ;;
esac
`;

/** A POSIX shell script that manages what outlives a program. kubectl alone cannot skip the CRDs of other projects. */
export function setupScript({ name, namespace, crds }: Manifests): string {
  const names = (objects: Manifests['crds']): string => quoted(objects.map(({ metadata }) => metadata.name).join('\n'));
  return `set -eu

usage=${quoted(USAGE)}

program=${quoted(name)}
namespace=${names(namespace)}
crds=${names(crds)}
folder=$(dirname -- "$0")

${BODY}`;
}
