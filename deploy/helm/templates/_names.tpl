{{/*
The name of the StatefulSet, with which all others start. A Service's name has no dot and starts
with a letter, and a StatefulSet with a name of over 52 characters cannot label its pods. A release
whose name does not fit gets a hash, which keeps it apart from similar ones.
*/}}
{{- define "grapevine.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-grapevine") (contains "grapevine" .Release.Name) -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,51}$" $name) -}}
{{- $name = printf "grapevine-%s-%s" (.Release.Name | replace "." "-" | trunc 33) (sha256sum .Release.Name | trunc 8) -}}
{{- end -}}
{{- .Values.fullnameOverride | default $name -}}
{{- end }}

{{- define "grapevine.authSecret" -}}
{{- .Values.auth.existingSecret | default (include "grapevine.name" .) -}}
{{- end }}

{{/* Empty without users. */}}
{{- define "grapevine.usersSecret" -}}
{{- if .Values.users.rules }}{{ include "grapevine.name" . }}-users{{ else }}{{ .Values.users.existingSecret }}{{ end -}}
{{- end }}

{{/* Empty unless browsers' tokens are signed with a secret. */}}
{{- define "grapevine.tokensSecret" -}}
{{- if .Values.browsers.enabled -}}
{{- if .Values.browsers.tokenSecrets }}{{ include "grapevine.name" . }}-tokens{{ else }}{{ .Values.browsers.existingSecret }}{{ end -}}
{{- end -}}
{{- end }}

{{/* The value of --shared-keys, or empty. */}}
{{- define "grapevine.voters" -}}
{{- if .Values.sharedKeys.enabled -}}
{{- range $i := until (int .Values.sharedKeys.voters) }}{{ if $i }},{{ end }}{{ include "grapevine.name" $ }}-{{ $i }}{{ end -}}
{{- end -}}
{{- end }}

{{- define "grapevine.selector" -}}
app.kubernetes.io/name: grapevine
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* An object's metadata. It takes the root context, a suffix for the name, and further labels. */}}
{{- define "grapevine.metadata" -}}
{{- $root := index . 0 -}}
{{- $labels := include "grapevine.selector" $root | fromYaml -}}
{{- $_ := set $labels "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- $_ := set $labels "helm.sh/chart" (print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_") -}}
name: {{ print (include "grapevine.name" $root) (index . 1) | quote }}
namespace: {{ quote $root.Release.Namespace }}
labels: {{- merge $labels (index . 2 | default dict) | toYaml | nindent 2 }}
{{- end }}
