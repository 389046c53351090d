{{/*
Fills in the password and the cluster key that the values leave empty: from the release's Secret or,
at the first install, at random. It stores them in the values, so that all templates see the same.
*/}}
{{- define "grapevine.fillAuth" -}}
{{- $name := include "grapevine.name" . -}}
{{- range $value, $key := dict "password" "password" "clusterKey" "cluster-key" -}}
  {{- if not (get $.Values.auth $value) -}}
    {{- $kept := lookup "v1" "Secret" $.Release.Namespace $name | dig "data" $key "" | b64dec -}}
    {{- if and $.Release.IsUpgrade (not $kept) -}}
      {{- fail (printf "cannot read %s from the Secret %s, and a new one would lock out the running pods or their clients: set auth.%s or auth.existingSecret, or use --dry-run=server for a trial" $key $name $value) -}}
    {{- end -}}
    {{- $_ := set $.Values.auth $value ($kept | default (randAlphaNum 48)) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Nodes that disagree on --shared-keys have different keys, which an update of that flag would cause. */}}
{{- define "grapevine.keepVoters" -}}
{{- $voters := include "grapevine.voters" . -}}
{{- $founded := lookup "apps/v1" "StatefulSet" .Release.Namespace (include "grapevine.name" .) | dig "metadata" "annotations" "grapevine/voters" "" -}}
{{- if and $voters $founded (ne $voters $founded) -}}
{{- fail (printf "the cluster was founded with the voters %s: leave sharedKeys.voters as it was, and change them with MESH VOTERS" $founded) -}}
{{- end -}}
{{- end }}

{{/*
A setting's value as the node reads it. YAML makes a bare no a boolean and a number a float, which
would print as 1e+06. Kubernetes expands $(NAME) in arguments, unless the dollar is doubled.
*/}}
{{- define "grapevine.setting" -}}
{{- if kindIs "bool" . }}{{ ternary "yes" "no" . }}
{{- else if kindIs "float64" . }}{{ int64 . }}
{{- else }}{{ toString . | replace "$" "$$" }}
{{- end -}}
{{- end }}
